/* `length` times h = tanh(h a + b) + x, on `batch` elements: all overhead and no arithmetic. */
#include "workloads.h"

typedef struct {
  Sizes sizes;
  gb_tensor *x, *a, *b;
} Chain;

/* Each link's slope stays near 1, so that the gradient never shrinks to a subnormal. */
static void build(void *model, gb_params *params) {
  Chain *chain = model;
  gb_shape shape = GB_SHAPE(chain->sizes.batch);
  chain->x = gb_params_add(params, "x", uniform(shape, 0, 0.01));
  chain->a = gb_params_add_buffer(params, "a", uniform(shape, 0.9, 1));
  chain->b = gb_params_add_buffer(params, "b", uniform(shape, 0, 0.01));
}

static gb_tensor *loss(const void *model, gb_tensor *inputs, gb_tensor *targets) {
  (void)inputs;
  (void)targets;
  const Chain *chain = model;
  gb_tensor *h = chain->x;
  for (int64_t i = 0; i < chain->sizes.length; i++) {
    h = gb_mul(h, chain->a);
    h = gb_add(h, chain->b);
    h = gb_tanh(h);
    h = gb_add(h, chain->x);
  }
  return gb_sum(h);
}

const Workload chain_workload = {
    .name = "chain",
    .sizes = {.batch = 16, .length = 250},
    .model_bytes = sizeof(Chain),
    .build = build,
    .loss = loss,
    .gradient_only = true,
};
