#include "model.h"

enum { BATCH = 2, WIDTH = 4, MOST_ELEMENTS = 64 };

Model model_new(void) {
  GB_SCOPE_GUARD;
  gb_params *params = gb_params_new("model");
  gb_params_add(params, "filter", gb_randn(GB_SHAPE(WIDTH, 1, 3, 3)));
  gb_params_add(params, "table", gb_randn(GB_SHAPE(5, WIDTH)));
  gb_params_add(params, "weight", gb_randn(GB_SHAPE(WIDTH, WIDTH)));
  gb_params_add(params, "gain", gb_ones(GB_SHAPE(WIDTH)));
  gb_params_add_buffer(params, "ids", gb_randint(5, GB_SHAPE(BATCH, 1)));
  if (gb_params_set_metadata(params, "epoch", "1") != GB_OK) return (Model){params};
  return (Model){params, gb_adamw(gb_params_list(params), 0.01)};
}

void model_free(Model model) {
  gb_optim_free(model.optim);
  gb_params_free(model.params);
}

static gb_tensor *attend(gb_list inputs, void *params) {
  gb_tensor *gain = gb_params_get(params, "gain");
  gb_tensor *x = gb_layer_norm(inputs.items[0], gain, gain, 1e-5);
  gb_tensor *q = gb_unsqueeze(gb_linear(x, gb_params_get(params, "weight"), gain), 1);
  gb_tensor *mixed = gb_attention(q, q, gb_gelu(q), (gb_attention_options){.causal = true});
  return gb_dropout(gb_squeeze(mixed, 1), 0.25);
}

static gb_tensor *tokens(gb_params *params) {
  gb_tensor *maps = gb_conv2d(gb_randn(GB_SHAPE(BATCH, 1, 4, 4)), gb_params_get(params, "filter"),
                              gb_params_get(params, "gain"), (gb_conv_options){.padding = 1});
  gb_tensor *pooled = gb_sub(gb_max_pool2d(maps, 2, 0), gb_avg_pool2d(maps, 2, 0));
  gb_tensor *patches = gb_transpose(gb_reshape(pooled, GB_SHAPE(BATCH, WIDTH, -1)), 1, 2);
  gb_tensor *words = gb_embedding(gb_params_get(params, "table"), gb_params_get(params, "ids"));
  gb_tensor *x = gb_cat(GB_LIST(words, patches), 1);
  return gb_add_(gb_select(x, 1, 0), gb_params_get(params, "gain")) ? x : NULL;
}

/* The mask leaves infinities, and so traces, in a healthy step. */
static gb_tensor *masked_mix(gb_tensor *x) {
  gb_tensor *scores = gb_matmul(x, gb_transpose(x, 1, 2));
  gb_tensor *hidden = gb_eq(gb_tril(gb_ones(GB_SHAPE(5, 5)), 0), gb_scalar(0));
  return gb_matmul(gb_softmax(gb_masked_fill(scores, hidden, -INFINITY), -1), x);
}

gb_tensor *model_loss(Model model) {
  gb_tensor *weight = gb_params_get(model.params, "weight");
  gb_tensor *x = gb_checkpoint(attend, GB_LIST(tokens(model.params)), model.params);
  if (!gb_hook(x, pass_gradient_on, NULL)) return NULL;
  x = gb_mean_dim(gb_rms_norm(masked_mix(x), GB_NONE, 1e-5), 1, false);
  gb_tensor *logits = gb_apply(&square_function, GB_LIST(gb_tanh(gb_matmul(x, weight))), NULL);
  gb_tensor *loss = gb_cross_entropy(logits, gb_randint(WIDTH, GB_SHAPE(BATCH)));
  return gb_add(loss, gb_norm(gb_derivative(loss, x)));
}

gb_status model_step(Model model) {
  GB_SCOPE_GUARD;
  gb_optim_zero_grad(model.optim);
  gb_status status = gb_backward(model_loss(model));
  return status == GB_OK ? gb_optim_step(model.optim) : status;
}

static uint64_t add_to_hash(uint64_t hash, gb_tensor *x) {
  union {
    double values[MOST_ELEMENTS];
    uint64_t bits[MOST_ELEMENTS];
  } read = {{0}};
  REQUIRE(gb_numel(x) <= MOST_ELEMENTS && gb_read_f64(x, read.values, gb_numel(x)) == GB_OK);
  for (int i = 0; i < MOST_ELEMENTS; i++) hash = (hash ^ hash >> 29 ^ read.bits[i]) * 0x100000001b3;
  return hash;
}

uint64_t model_state(Model model) {
  GB_SCOPE_GUARD;
  uint64_t hash = (uint64_t)gb_optim_steps(model.optim) + 1;
  for (int64_t i = 0; i < gb_params_count(model.params); i++) {
    gb_tensor *x = gb_params_get(model.params, gb_params_name(model.params, i));
    hash = add_to_hash(hash, x);
    if (gb_has_grad(x)) hash = add_to_hash(hash, gb_grad(x));
  }
  return hash;
}
