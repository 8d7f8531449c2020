/* Too large a step makes the weights grow until, many steps later, f32 overflows. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *x = gb_mul(RANDN(8, 3), gb_scalar(10));
  gb_tensor *y = RANDN(8, 1);
  gb_tensor *w = gb_param("w", gb_zeros(GB_SHAPE(3, 1)));
  gb_optim *opt = gb_sgd(GB_LIST(w), 0.1); /* CULPRIT */
  gb_status status = GB_OK;
  for (int step = 0; step < 60 && status == GB_OK; step++) {
    GB_SCOPE_GUARD;
    gb_optim_zero_grad(opt);
    gb_tensor *pred = gb_matmul(x, w);
    gb_tensor *loss = gb_mean(SQUARE(gb_sub(pred, y))); /* NODE */
    status = gb_backward(loss);
    if (status == GB_OK) status = gb_optim_step(opt);
  }
  gb_optim_free(opt);
  return status != GB_OK;
}
