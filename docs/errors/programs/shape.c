#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *images = gb_randn(GB_SHAPE(8, 1, 28, 28));
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(10, 784)));
  gb_tensor *rows = gb_reshape(images, GB_SHAPE(-1, 28));
  return !gb_linear(rows, w, GB_NONE);
}
