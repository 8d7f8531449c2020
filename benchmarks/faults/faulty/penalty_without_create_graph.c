/* An inner gradient taken without a graph would make the penalty a constant that trains nothing. */
#include "../program.h"

/* PREVENTED: the result of gb_derivative() is always differentiable */

static gb_tensor *penalised(gb_tensor *score, gb_tensor *slope) {
  gb_tensor *penalty = gb_mean(SQUARE(gb_sub(gb_norm_dim(slope, 1, false), gb_scalar(1))));
  return gb_add(gb_mean(score), gb_mul(gb_scalar(10), penalty));
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w1 = gb_param("w1", RANDN(2, 3));
  gb_tensor *w2 = gb_param("w2", RANDN(3, 1));
  gb_tensor *x = gb_param("x", RANDN(4, 2));
  gb_tensor *score = gb_matmul(gb_tanh(gb_matmul(x, w1)), w2);
  gb_tensor *slope = gb_derivative(gb_sum(score), x); /* CULPRIT */
  gb_backward(penalised(score, slope));

  gb_tensor *h = gb_tanh(gb_matmul(x, w1));
  gb_tensor *inner = gb_mul(gb_sub(gb_scalar(1), SQUARE(h)), gb_transpose(w2, 0, 1));
  gb_tensor *closed_form = penalised(gb_matmul(h, w2), gb_matmul(inner, gb_transpose(w1, 0, 1)));
  return !has_gradient(w1, gb_derivative(closed_form, w1)) ||
         !has_gradient(w2, gb_derivative(closed_form, w2));
}
