/* The discriminator's optimiser overwrites a weight that the generator's backward pass needs. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *wg = gb_param("wg", RANDN(2, 3));
  gb_tensor *wd = gb_param("wd", RANDN(3, 1));
  gb_optim *opt_d = gb_sgd(GB_LIST(wd), 0.01);
  gb_tensor *fake = gb_matmul(RANDN(4, 2), wg);
  gb_tensor *score_fake = gb_matmul(fake, wd); /* NODE */
  gb_tensor *score_real = gb_matmul(RANDN(4, 3), wd);
  gb_tensor *loss_d = gb_sub(gb_mean(score_fake), gb_mean(score_real));
  gb_tensor *loss_g = gb_neg(gb_mean(score_fake));
  gb_backward_with(loss_d, RETAIN_GRAPH);
  gb_optim_step(opt_d); /* CULPRIT */
  gb_status status = gb_backward(loss_g);
  gb_optim_free(opt_d);
  return status != GB_OK;
}
