/* A checkpoint that did not restore the random state would recompute with another mask. */
#include "../program.h"

/* PREVENTED: a checkpoint always replays its random numbers */

static gb_tensor *layer(gb_list inputs, void *w) {
  gb_tensor *h = gb_tanh(gb_matmul(inputs.items[0], w));
  return gb_mul(gb_mul(h, gb_gt(gb_rand(GB_SHAPE(3, 8)), gb_scalar(0.5))), gb_scalar(2));
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(4, 8));
  gb_tensor *x = RANDN(3, 4);
  gb_seed(1);
  gb_tensor *out = gb_checkpoint(layer, GB_LIST(x), w); /* CULPRIT */
  gb_backward(gb_mean(SQUARE(out)));

  gb_seed(1);
  return !has_gradient(w, gb_derivative(gb_mean(SQUARE(layer(GB_LIST(x), w))), w));
}
