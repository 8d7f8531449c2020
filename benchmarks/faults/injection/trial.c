#include "trial.h"

#include "tap.h"

#include <stdlib.h>

Trial trial;

static int places_seen, weights_seen;
static bool armed; /* not while the places are being counted */

void plant_at(const char *file, int line) { trial.planted = (gb_site){file, NULL, line}; }

gb_tensor *tap_result(const gb_site *site, gb_tensor *result) {
  if (!result || !gb_requires_grad(result)) return result;
  int place = places_seen++;
  if (!armed) return result;
  if (place == trial.decoy_place) result = with_harmless_mask(result);
  if (place != trial.place || trial.age < 0 || !trial.fault->at_place) return result;
  trial.tapped = *site;
  return trial.fault->at_place(result);
}

gb_tensor *tap_weight(gb_tensor *initial) {
  bool chosen = weights_seen++ == trial.weight;
  return armed && chosen && trial.fault->at_weight ? trial.fault->at_weight(initial) : initial;
}

static void *build_model(gb_params *params) {
  Sizes *model = calloc(1, trial.workload->model_bytes);
  if (!model) abort();
  *model = trial.sizes;
  weights_seen = 0;
  trial.workload->build(model, params);
  return model;
}

static gb_tensor *forward(const void *model) {
  gb_tensor *inputs = trial.workload->random_inputs(trial.sizes);
  gb_tensor *labels = trial.workload->random_targets(trial.sizes);
  bool faulty = armed && trial.age >= 0;
  if (faulty && trial.fault->at_batch) trial.fault->at_batch(&inputs, &labels);
  places_seen = 0;
  gb_tensor *loss = trial.workload->loss(model, inputs, labels);
  if (faulty && loss && trial.fault->after_forward) trial.fault->after_forward();
  return loss;
}

static void count_places_and_weights(void) {
  GB_SCOPE_GUARD;
  gb_params *params = gb_params_new("counted");
  void *model = build_model(params);
  forward(model);
  free(model);
  gb_params_free(params);
}

/* SplitMix64 */
static uint32_t draw(uint64_t *state, uint32_t limit) {
  uint64_t z = *state += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return (z ^ (z >> 31)) % limit;
}

void trial_draw(const Fault *fault, uint64_t seed, uint64_t number) {
  static const struct {
    const Workload *workload;
    Sizes sizes;
  } models[] = {
      {&cnn_workload, {.inputs = 1, .width = 3, .width2 = 4, .outputs = 5, .length = 8}},
      {&lstm_workload, {.inputs = 5, .width = 6, .outputs = 5, .length = 6}},
      {&gpt_workload, {.width = 8, .outputs = 11, .length = 6, .depth = 2, .heads = 2}},
  };
  uint64_t state = seed << 32 | number;
  uint32_t model = draw(&state, fault->needs_float_inputs ? 2 : 3);
  trial = (Trial){fault, models[model].workload, models[model].sizes};
  trial.sizes.batch = 2 + draw(&state, 4);
  trial.seed = draw(&state, UINT32_MAX);
  trial.variant = (int)draw(&state, fault->variants);
  trial.clean_steps = (int)draw(&state, 4);
  trial.element = draw(&state, UINT32_MAX);
  trial.choice = draw(&state, UINT32_MAX);
  count_places_and_weights();
  trial.weight = (int)draw(&state, weights_seen);
  trial.place = (int)draw(&state, places_seen);
  if (fault->favours_the_loss && draw(&state, 3) == 0) trial.place = places_seen - 1;
  trial.decoy_place = draw(&state, 2) ? (int)draw(&state, trial.place + 1) : -1;
}

typedef struct {
  size_t count;
  float values[MAX_ELEMENTS];
} Gradients; /* the loss, and then every parameter's gradient */

static bool read_gradients(gb_tensor *loss, gb_list params, Gradients *out) {
  out->values[0] = (float)gb_item(loss);
  out->count = 1;
  for (size_t i = 0; i < params.count; i++) {
    size_t count = gb_numel(params.items[i]);
    if (out->count + count > MAX_ELEMENTS) abort();
    if (gb_read_f32(gb_grad(params.items[i]), out->values + out->count, count)) return false;
    out->count += count;
  }
  return true;
}

static bool step(const void *model, gb_list params, Gradients *out) {
  GB_SCOPE_GUARD;
  gb_tensor *loss = forward(model);
  gb_optim_zero_grad(trial.optim);
  return gb_backward(loss) == GB_OK && read_gradients(loss, params, out) &&
         gb_optim_step(trial.optim) == GB_OK;
}

static bool train(Gradients *last) {
  GB_SCOPE_GUARD;
  gb_seed(trial.seed);
  gb_params *params = gb_params_new(trial.workload->name);
  void *model = build_model(params);
  gb_list list = gb_params_list(params);
  const Fault *fault = trial.fault;
  trial.optim = fault->optimiser ? fault->optimiser(list) : gb_adamw(list, LEARNING_RATE);
  trial.age = -trial.clean_steps;
  bool ok;
  do ok = step(model, list, last);
  while (ok && ++trial.age < (fault->steps ? fault->steps : 1));
  gb_release(trial.retained);
  trial.retained = NULL;
  gb_optim_free(trial.optim);
  free(model);
  gb_params_free(params);
  return ok;
}

Outcome trial_run(void) {
  static Gradients got, right;
  armed = true;
  if (!train(&got)) return TRIAL_FAILED;
  for (size_t i = 0; i < got.count; i++)
    if (!isfinite(got.values[i])) return TRIAL_WRONG;
  if (!trial.fault->has_cure) return TRIAL_FINITE_GRADIENT;

  trial.cured = true;
  if (!train(&right)) return TRIAL_WRONG;
  for (size_t i = 0; i < got.count; i++)
    if (!(fabsf(got.values[i] - right.values[i]) <= 1e-6 + 1e-4 * fabsf(right.values[i])))
      return TRIAL_WRONG;
  return TRIAL_RIGHT_GRADIENT;
}
