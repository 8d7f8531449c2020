#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_set_on_error(GB_ON_ERROR_SILENT);
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(3, 2)));
  gb_tensor *left = gb_from_f32((float[]){1, 0, 2, 1, 1, 1}, GB_SHAPE(2, 3));
  gb_tensor *right = gb_from_f32((float[]){0, 1, 1, 1, 1, 1}, GB_SHAPE(2, 3));
  gb_tensor *gap = gb_matmul(gb_sub(left, right), w);
  gb_tensor *squared = gb_sum_dim(gb_mul(gap, gap), 1, false);
  gb_tensor *distance = gb_sqrt(squared);
  if (gb_backward(gb_mean(distance)) != GB_OK) puts(gb_error_dot(gb_last_error()));
}
