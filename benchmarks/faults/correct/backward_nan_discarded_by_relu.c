/* The backward pass of sqrt makes a NaN, which that of relu discards. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", FLOATS(GB_SHAPE(3), 4, -1, 9));
  gb_tensor *root = gb_sqrt(gb_relu(w));
  gb_backward(gb_sum(gb_where(gb_gt(w, gb_scalar(0)), root, w)));
  return !has_gradient(w, FLOATS(GB_SHAPE(3), 1.0F / 4, 1, 1.0F / 6));
}
