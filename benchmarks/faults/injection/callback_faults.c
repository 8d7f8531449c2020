/* Faults in hooks, custom functions and checkpointed blocks. */
#include "trial.h"

enum { FAILS, MAKES_NAN, LOADS_NAN, WRONG_SHAPE, WRONG_TYPE, WAYS };

static gb_tensor *bad_gradient(gb_tensor *grad) {
  gb_tensor *halved = gb_mul(grad, gb_scalar(0.5));
  switch (trial.variant) {
  case FAILS:
    PLANTED(gb_fail("the gradient was refused"));
    return NULL;
  case MAKES_NAN: {
    gb_tensor *x = operand_with(halved, -2);
    gb_tensor *factor = PLANTED(gb_sqrt(x));
    return gb_mul(halved, factor);
  }
  case LOADS_NAN:
    return PLANTED(gb_from_f32(values_with(halved, NAN), gb_sizes(grad)));
  case WRONG_SHAPE:
    return PLANTED(gb_stack(GB_LIST(halved, halved), 0));
  default:
    return PLANTED(gb_cast(halved, GB_F64));
  }
}

static gb_tensor *bad_hook(gb_tensor *grad, void *user) {
  (void)user;
  return bad_gradient(grad);
}

static gb_tensor *hook(gb_tensor *h) {
  gb_hook(h, bad_hook, NULL);
  return h;
}

static gb_tensor *halve(gb_context *context, gb_list inputs) {
  (void)context;
  return gb_mul(inputs.items[0], gb_scalar(0.5));
}

static gb_status bad_backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)context;
  input_grads[0] = bad_gradient(grad);
  return input_grads[0] ? GB_OK : GB_ERR_CALLBACK;
}

static gb_tensor *custom_function(gb_tensor *h) {
  return gb_apply(&(gb_function){"halve", halve, bad_backward}, GB_LIST(h), NULL);
}

static gb_tensor *padding(gb_tensor *x, uint32_t ops) {
  for (uint32_t i = 0; i < ops; i++) x = i % 2 ? gb_sin(x) : gb_tanh(x);
  return x;
}

/* It reads a counter that has moved on by the time that it runs again. A block that saves
 * nothing never does, and is harmless. */
static gb_tensor *unrepeatable(gb_list inputs, void *user) {
  int runs = trial.cured ? 1 : ++*(int *)user;
  gb_tensor *x = padding(inputs.items[0], trial.choice % 4);
  if (trial.variant == 0) {
    x = PLANTED(gb_mul(x, gb_scalar(runs + 0.5)));
  } else if (trial.variant == 1) {
    x = PLANTED(gb_clamp(gb_add(gb_abs(x), gb_scalar(1)), 0, runs == 1 ? INFINITY : 0.5));
  } else {
    gb_tensor *copies = gb_stack(GB_LIST(x, x, x), 0);
    gb_tensor *some = PLANTED(gb_slice(copies, 0, 0, runs));
    x = gb_sum_dim(some, 0, false);
  }
  return padding(x, trial.choice / 4 % 4);
}

static gb_tensor *checkpoint(gb_tensor *h) {
  static int runs;
  runs = 0;
  return gb_checkpoint(unrepeatable, GB_LIST(h), &runs);
}

const Fault callback_faults[] = {
    {"hook", WAYS, .may_be_harmless = true, .at_place = hook},
    {"custom backward", WAYS, .may_be_harmless = true, .at_place = custom_function},
    {"checkpoint that differs", 3, CURABLE, .at_place = checkpoint},
    {NULL},
};
