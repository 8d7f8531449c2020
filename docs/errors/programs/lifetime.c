#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *x = gb_ones(GB_SHAPE(3));
  gb_release(x);
  return gb_last_error() != NULL;
}
