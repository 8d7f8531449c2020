/* A custom function whose backward is not its derivative, on purpose. */
#include "../program.h"

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  (void)context;
  return gb_floor_divide(gb_add(inputs.items[0], gb_scalar(0.5)), gb_scalar(1));
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)context;
  input_grads[0] = grad;
  return GB_OK;
}

static const gb_function ROUND_THROUGH = {"round_through", forward, backward};

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", FLOATS(GB_SHAPE(3), 0.2F, 1.7F, -2.4F));
  gb_backward(gb_sum(SQUARE(gb_apply(&ROUND_THROUGH, GB_LIST(w), NULL))));
  return !has_gradient(w, FLOATS(GB_SHAPE(3), 0, 4, -4));
}
