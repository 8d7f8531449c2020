/* A duplicated sample has distance 0, where the derivative of sqrt is infinite. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(3, 2));
  gb_tensor *left = FLOATS(GB_SHAPE(2, 3), 1, 0, 2, 0.5F, 0.5F, 0.5F);
  gb_tensor *right = FLOATS(GB_SHAPE(2, 3), 0, 1, 1, 0.5F, 0.5F, 0.5F);
  gb_tensor *gap = gb_sub(gb_matmul(left, w), gb_matmul(right, w));
  gb_tensor *sq = gb_sum_dim(SQUARE(gap), 1, false); /* NODE */
  gb_tensor *dist = gb_sqrt(sq);                     /* CULPRIT */
  gb_tensor *loss = gb_mean(SQUARE(gb_relu(gb_sub(gb_scalar(1), dist))));
  return gb_backward(loss) != GB_OK;
}
