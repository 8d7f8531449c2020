/* Two losses share a forward pass, and the first backward pass frees it. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *wg = gb_param("wg", RANDN(2, 3));
  gb_tensor *fake = gb_tanh(gb_matmul(RANDN(4, 2), wg)); /* NODE */
  gb_tensor *adversarial = gb_neg(gb_mean(gb_matmul(fake, RANDN(3, 1))));
  gb_tensor *diversity = gb_neg(gb_mean(SQUARE(gb_sub(fake, gb_mean_dim(fake, 0, false)))));
  gb_backward(adversarial); /* CULPRIT */
  return gb_backward(diversity) != GB_OK;
}
