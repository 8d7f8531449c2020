/* An LSTM of `width` cells, written from its gates, that classifies `length` time steps. */
#include "workloads.h"

typedef struct {
  Sizes sizes;
  Layer gates, head;
} Lstm;

static void build(void *model, gb_params *params) {
  Lstm *lstm = model;
  Sizes sizes = lstm->sizes;
  lstm->gates = new_layer(params, "gates", GB_SHAPE(4 * sizes.width, sizes.inputs + sizes.width));
  lstm->head = new_layer(params, "head", GB_SHAPE(sizes.outputs, sizes.width));
}

static gb_tensor *random_sequences(Sizes sizes) {
  return gb_randn(GB_SHAPE(sizes.length, sizes.batch, sizes.inputs));
}

typedef struct {
  gb_tensor *hidden, *cell;
} State;

static State advance(const Lstm *lstm, gb_tensor *x, State state) {
  int64_t width = lstm->sizes.width;
  gb_tensor *joined = gb_cat(GB_LIST(x, state.hidden), 1);
  gb_tensor *gates = gb_linear(joined, lstm->gates.weight, lstm->gates.bias);
  gb_tensor *input = gb_slice(gates, 1, 0, width);
  gb_tensor *forget = gb_slice(gates, 1, width, 2 * width);
  gb_tensor *candidate = gb_slice(gates, 1, 2 * width, 3 * width);
  gb_tensor *output = gb_slice(gates, 1, 3 * width, 4 * width);
  input = gb_sigmoid(input);
  forget = gb_sigmoid(forget);
  candidate = gb_tanh(candidate);
  output = gb_sigmoid(output);
  gb_tensor *kept = gb_mul(forget, state.cell);
  gb_tensor *written = gb_mul(input, candidate);
  gb_tensor *cell = gb_add(kept, written);
  gb_tensor *squashed = gb_tanh(cell);
  gb_tensor *hidden = gb_mul(output, squashed);
  return (State){hidden, cell};
}

static gb_tensor *loss(const void *model, gb_tensor *sequences, gb_tensor *labels) {
  const Lstm *lstm = model;
  gb_tensor *zeros = gb_zeros(GB_SHAPE(lstm->sizes.batch, lstm->sizes.width));
  State state = {zeros, zeros};
  for (int64_t t = 0; t < lstm->sizes.length; t++) {
    gb_tensor *x = gb_select(sequences, 0, t);
    state = advance(lstm, x, state);
  }
  gb_tensor *logits = gb_linear(state.hidden, lstm->head.weight, lstm->head.bias);
  return gb_cross_entropy(logits, labels);
}

const Workload lstm_workload = {
    .name = "lstm",
    .sizes = {.batch = 16, .inputs = 64, .width = 128, .outputs = 10, .length = 64},
    .model_bytes = sizeof(Lstm),
    .build = build,
    .random_inputs = random_sequences,
    .random_targets = random_labels,
    .loss = loss,
};
