/* A loss on a gradient needs the second derivative of a custom function that has only a first. */
#include "../program.h"

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  gb_save(context, inputs.items[0]);
  return gb_sin(inputs.items[0]);
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  input_grads[0] = gb_mul(grad, gb_cos(gb_saved(context, 0)));
  return GB_OK;
}

static const gb_function ENCODE = {"encode", forward, backward, .first_order_only = true};

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w1 = gb_param("w1", RANDN(2, 3));
  gb_tensor *w2 = gb_param("w2", RANDN(3, 1));
  gb_tensor *x = gb_param("x", RANDN(4, 2));
  gb_tensor *feat = gb_apply(&ENCODE, GB_LIST(gb_matmul(x, w1)), NULL); /* CULPRIT */
  gb_tensor *normal = gb_derivative(gb_sum(gb_matmul(feat, w2)), x);
  return gb_backward(gb_mean(SQUARE(gb_sub(gb_norm_dim(normal, 1, false), gb_scalar(1))))) != GB_OK;
}
