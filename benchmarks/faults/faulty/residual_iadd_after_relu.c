/* A residual sum in place overwrites the output that relu saved for backward. */
#include "../program.h"

static gb_tensor *block(gb_tensor *x, gb_tensor *w) {
  gb_tensor *h = gb_relu(gb_matmul(x, w)); /* NODE */
  gb_add_(h, x);                           /* CULPRIT */
  return h;
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(4, 4));
  gb_tensor *out = block(block(RANDN(2, 4), w), w);
  return gb_backward(gb_mean(out)) != GB_OK;
}
