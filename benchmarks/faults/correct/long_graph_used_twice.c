/* A graph grows for 100 steps, and is retained for a second backward pass. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", FLOATS(GB_SHAPE(2), 0.5F, -1));
  gb_tensor *total = gb_zeros(gb_shape_of(NULL, 0));
  for (int step = 0; step < 100; step++)
    total = gb_add(total, gb_div(gb_sum(gb_mul(w, w)), gb_scalar(100)));
  gb_backward_with(total, RETAIN_GRAPH);
  gb_backward(gb_mul(gb_scalar(2), total));
  return !has_gradient(w, gb_mul(gb_scalar(6), w));
}
