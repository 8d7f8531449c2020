#include <gradblame.h>

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  (void)context;
  return gb_add(inputs.items[0], inputs.items[1]);
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)context;
  input_grads[0] = grad;
  input_grads[1] = gb_sum_dim(grad, 1, false);
  return GB_OK;
}

static const gb_function ADD_BIAS = {"add_bias", forward, backward};

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *bias = gb_param("bias", gb_zeros(GB_SHAPE(3)));
  gb_tensor *y = gb_apply(&ADD_BIAS, GB_LIST(gb_randn(GB_SHAPE(8, 3)), bias), NULL);
  return gb_backward(gb_sum(y)) != GB_OK;
}
