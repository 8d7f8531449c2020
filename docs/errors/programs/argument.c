#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  return !gb_dropout(gb_ones(GB_SHAPE(4)), 20);
}
