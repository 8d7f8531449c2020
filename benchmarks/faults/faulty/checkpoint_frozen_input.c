/* A checkpoint whose input needs no gradient could cut the block's own weights out of the graph. */
#include "../program.h"

/* PREVENTED: a checkpoint finds the parameters that its block uses */

static gb_tensor *block(gb_list inputs, void *w) { return gb_tanh(gb_matmul(inputs.items[0], w)); }

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(4, 4));
  gb_tensor *head = gb_param("head", RANDN(4, 1));
  gb_tensor *embedded = RANDN(3, 4);
  gb_tensor *h = gb_checkpoint(block, GB_LIST(embedded), w); /* CULPRIT */
  gb_backward(gb_mean(SQUARE(gb_matmul(h, head))));

  gb_tensor *plain = gb_mean(SQUARE(gb_matmul(block(GB_LIST(embedded), w), head)));
  return !has_gradient(w, gb_derivative(plain, w)) ||
         !has_gradient(head, gb_derivative(plain, head));
}
