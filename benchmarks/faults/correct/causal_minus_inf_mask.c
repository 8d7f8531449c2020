/* A causal mask puts -Inf into the scores, and softmax turns it into 0. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *s = gb_param("s", RANDN(4, 4));
  gb_tensor *v = RANDN(4);
  gb_tensor *pos = gb_arange(0, 4, 1);
  gb_tensor *future = gb_gt(pos, gb_unsqueeze(pos, 1));
  gb_tensor *bias = gb_masked_fill(gb_zeros(GB_SHAPE(4, 4)), future, -INFINITY);
  gb_backward(gb_sum(gb_mul(gb_softmax(gb_add(s, bias), 1), v)));

  gb_tensor *reference = gb_scalar(0);
  for (int i = 0; i < 4; i++) {
    gb_tensor *weights = gb_softmax(gb_slice(gb_select(s, 0, i), 0, 0, i + 1), 0);
    reference = gb_add(reference, gb_sum(gb_mul(weights, gb_slice(v, 0, 0, i + 1))));
  }
  return !has_gradient(s, gb_derivative(reference, s));
}
