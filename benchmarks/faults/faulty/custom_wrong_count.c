/* A custom backward gives one gradient for a forward that took two arguments. */
#include "../program.h"

/* PREVENTED: the engine makes the array of gradients, with one absent entry per input */

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  (void)context;
  return gb_cast(gb_gt(inputs.items[0], inputs.items[1]), GB_F32);
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)context;
  input_grads[0] = grad; /* CULPRIT */
  return GB_OK;
}

static const gb_function BINARISE = {"binarise", forward, backward};

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(4));
  gb_tensor *bits = gb_apply(&BINARISE, GB_LIST(gb_tanh(w), gb_scalar(0)), NULL); /* NODE */
  gb_backward(gb_sum(SQUARE(gb_sub(bits, gb_scalar(0.5)))));

  gb_tensor *sign = gb_div(w, gb_abs(w));
  return !has_gradient(w, gb_mul(sign, gb_sub(gb_scalar(1), SQUARE(gb_tanh(w)))));
}
