/* A term becomes a plain number before it is added, so it shows in the loss but trains nothing. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(3, 3));
  gb_tensor *x = RANDN(4, 3);
  gb_tensor *feat = gb_matmul(x, w);
  gb_tensor *recon = gb_mean(gb_abs(gb_sub(feat, x)));
  gb_tensor *adv = gb_mean(gb_sigmoid(gb_matmul(feat, RANDN(3, 1))));
  double logged = gb_item(gb_detach(adv)); /* CULPRIT */
  gb_tensor *loss = gb_add(recon, gb_scalar(logged));
  return gb_backward(loss) != GB_OK;
}
