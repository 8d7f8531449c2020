/* A custom loss does not multiply by the incoming gradient, so its weight has no effect. */
#include "../program.h"

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  gb_tensor *x = inputs.items[0];
  gb_save(context, gb_mul(gb_scalar(2), x));
  return gb_sum(gb_mul(x, x));
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)grad;
  gb_tensor *slope = gb_saved(context, 0);
  input_grads[0] = slope; /* CULPRIT */
  return GB_OK;
}

static const gb_function FUSED_LOSS = {"fused_loss", forward, backward};

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(4));
  gb_tensor *fused = gb_apply(&FUSED_LOSS, GB_LIST(w), NULL);
  gb_tensor *loss = gb_add(gb_mul(gb_scalar(0.1), fused), gb_sum(gb_abs(w)));
  return gb_backward(loss) != GB_OK;
}
