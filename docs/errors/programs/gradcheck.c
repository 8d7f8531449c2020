#include <gradblame.h>

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  gb_save(context, inputs.items[0]);
  return gb_mul(inputs.items[0], inputs.items[0]);
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  input_grads[0] = gb_mul(grad, gb_saved(context, 0));
  return GB_OK;
}

static const gb_function SQUARE = {"square", forward, backward};

static gb_tensor *model(gb_list inputs, void *user) {
  gb_tensor *h = gb_tanh(gb_matmul(inputs.items[0], inputs.items[1]));
  h = gb_apply(&SQUARE, GB_LIST(h), user);
  return gb_mean(h);
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(3, 2)));
  return gb_gradcheck(model, GB_LIST(gb_randn(GB_SHAPE(4, 3)), w), NULL) != GB_OK;
}
