#include "files.h"

#include <jansson.h>

/* Two optimisers, a parameter that is trained only from step 5 on, and random batches. */
typedef struct {
  gb_params *set;
  gb_optim *optims[2];
} Model;

static Model model_new(uint64_t seed) {
  gb_seed(seed);
  gb_params *set = gb_params_new("model");
  gb_tensor *w = gb_params_add(set, "w", gb_randn(GB_SHAPE(5, 3)));
  gb_tensor *b = gb_params_add(set, "b", gb_randn(GB_SHAPE(5)));
  gb_tensor *late = gb_params_add(set, "late", gb_cast(gb_randn(GB_SHAPE(5)), GB_F64));
  return (Model){set,
                 {gb_adamw(GB_LIST(w, late), 0.1),
                  gb_sgd_with(GB_LIST(b), 0.1, (gb_sgd_options){.momentum = 0.9})}};
}

static void model_free(Model model) {
  gb_optim_free(model.optims[0]);
  gb_optim_free(model.optims[1]);
  gb_params_free(model.set);
}

static void train_until(Model model, int64_t end) {
  for (int64_t step = gb_optim_steps(model.optims[0]); step < end; step++) {
    GB_SCOPE_GUARD;
    gb_tensor *y = gb_linear(gb_randn(GB_SHAPE(7, 3)), gb_params_get(model.set, "w"),
                             gb_params_get(model.set, "b"));
    if (step >= 5) y = gb_add(y, gb_params_get(model.set, "late"));
    assert_ok(gb_backward(gb_mean(gb_mul(y, y))));
    assert_true(gb_clip_grad_norm(gb_params_list(model.set), 0.5) > 0);
    for (int k = 0; k < 2; k++) {
      gb_optim *optim = model.optims[k];
      assert_ok(gb_optim_step(optim));
      gb_optim_zero_grad(optim);
      assert_ok(gb_optim_set_learning_rate(optim, gb_optim_learning_rate(optim) * 0.9));
    }
  }
}

static gb_status save(Model model) { return gb_run_save(model.set, model.optims, 2, PATH); }
static gb_status load(Model model) { return gb_run_load(model.set, model.optims, 2, PATH); }

typedef struct {
  char bytes[4096];
  size_t size;
} Image;

static Image image_of(Model model) {
  Image image = {0};
  assert_ok(gb_run_save(model.set, model.optims, 2, "image"));
  image.size = read_bytes("image", image.bytes, sizeof image.bytes);
  return image;
}

static void assert_state(Model model, const Image *expected) {
  Image actual = image_of(model);
  assert_memory_equal(actual.bytes, expected->bytes, sizeof actual.bytes);
}

TEST(a_resumed_run_continues_bit_for_bit) {
  for (int stop = 0; stop < 9; stop += 3) {
    Model first = model_new(1);
    train_until(first, stop);
    assert_ok(gb_params_set_metadata(first.set, "epoch", "3"));
    assert_ok(save(first));
    train_until(first, 10);
    Image expected = image_of(first);

    Model fresh = model_new(2);
    assert_ok(load(fresh));
    assert_string_equal(gb_params_metadata(fresh.set, "epoch"), "3");
    assert_null(gb_params_metadata(fresh.set, "gradblame.run_version"));
    train_until(fresh, 10);
    assert_state(fresh, &expected);

    assert_ok(load(first)); /* rolls back */
    assert_int_equal(gb_optim_steps(first.optims[1]), stop);
    train_until(first, 10);
    assert_state(first, &expected);
    model_free(first);
    model_free(fresh);
  }
}

TEST(a_run_also_loads_as_just_its_weights) {
  Model model = model_new(1);
  train_until(model, 6);
  assert_ok(save(model));
  gb_params *weights = gb_params_load(PATH);
  assert_int_equal(gb_params_count(weights), 3);
  assert_close(gb_params_get(weights, "w"), gb_params_get(model.set, "w"), 0);
  assert_ok(gb_params_load_into(weights, PATH));
  assert_ok(gb_params_save(weights, PATH));
  assert_fails(load(model), GB_ERR_FORMAT, "was not written by gb_run_save()");
  gb_params_free(weights);
  model_free(model);
}

/* Writes the image to PATH with the start of one tensor replaced. */
static void write_patched(Image image, const char *name, const void *value, size_t size) {
  uint64_t length;
  memcpy(&length, image.bytes, sizeof length);
  json_t *header = json_loadb(image.bytes + sizeof length, length, 0, NULL);
  json_int_t begin;
  assert_int_equal(json_unpack(header, "{s:{s:[I]}}", name, "data_offsets", &begin), 0);
  json_decref(header);
  memcpy(image.bytes + sizeof length + length + begin, value, size);
  write_bytes(PATH, image.bytes, image.size);
}
#define WRITE_PATCHED(image, name, Type, value) \
  write_patched(image, "gradblame." name, &(Type){value}, sizeof(Type))

TEST(a_damaged_run_changes_nothing) {
  Model model = model_new(1);
  train_until(model, 6);
  Image early = image_of(model);
  train_until(model, 8);
  Image now = image_of(model);

  WRITE_PATCHED(early, "optim0.exp_avg_sq.w", float, -1e-20F);
  assert_fails(load(model), GB_ERR_FORMAT, "holds a negative number");
  WRITE_PATCHED(early, "optim0.exp_avg_sq.late", double, INFINITY);
  assert_fails(load(model), GB_ERR_FORMAT, "holds NaN or Inf");
  WRITE_PATCHED(early, "optim1.momentum_buffer.b", float, NAN);
  assert_fails(load(model), GB_ERR_FORMAT, "holds NaN or Inf");
  WRITE_PATCHED(early, "optim1.step.b", int64_t, -1);
  assert_fails(load(model), GB_ERR_FORMAT, "no count of steps");
  WRITE_PATCHED(early, "optim1.steps", int64_t, INT64_MAX);
  assert_fails(load(model), GB_ERR_FORMAT, "no count of steps");
  WRITE_PATCHED(early, "optim1.learning_rate", double, NAN);
  assert_fails(load(model), GB_ERR_FORMAT, "learning_rate");
  write_patched(early, "gradblame.random", (int64_t[]){0, 1}, 2 * sizeof(int64_t));
  assert_fails(load(model), GB_ERR_FORMAT, "no random state");
  strstr(early.bytes + 8, "version\":\"1")[strlen("version\":\"")] = '2';
  write_bytes(PATH, early.bytes, early.size);
  assert_fails(load(model), GB_ERR_FORMAT, "format 2");
  assert_state(model, &now);
  model_free(model);
}

TEST(huge_loaded_state_still_stops_an_overflowing_step) {
  Model model = model_new(1);
  train_until(model, 2);
  WRITE_PATCHED(image_of(model), "optim1.momentum_buffer.b", float, 3e38F);
  assert_ok(load(model));
  set_gradient(gb_params_get(model.set, "b"), gb_ones(GB_SHAPE(5)));
  assert_ok(gb_optim_set_learning_rate(model.optims[1], 10));
  assert_fails(gb_optim_step(model.optims[1]), GB_ERR_NON_FINITE, "overflows");
  model_free(model);
}

TEST(other_optimisers_are_refused) {
  Model model = model_new(1);
  train_until(model, 2);
  assert_ok(save(model));
  gb_optim *adamw = model.optims[0], *sgd = model.optims[1];
  gb_optim *plain = gb_sgd(GB_LIST(gb_params_get(model.set, "b")), 1);
  gb_optim *outside = gb_sgd(GB_LIST(gb_param("stray", FLOATS(1))), 1);
  assert_fails(load((Model){model.set, {sgd, adamw}}), GB_ERR_ARGUMENT, "SGD here, but AdamW in");
  assert_fails(load((Model){model.set, {adamw, plain}}), GB_ERR_ARGUMENT, "momentum_buffer.b");
  assert_fails(gb_run_load(model.set, &adamw, 1, PATH), GB_ERR_ARGUMENT, "no optimiser here has");
  assert_fails(save((Model){model.set, {adamw, outside}}), GB_ERR_NAME,
               "\"stray\", which is not in \"model\"");
  assert_fails(save((Model){model.set, {adamw}}), GB_ERR_ARGUMENT, "optimiser is NULL");
  gb_optim_free(plain);
  gb_optim_free(outside);
  model_free(model);
}

TEST(a_ruined_run_does_not_replace_a_good_one) {
  Model model = model_new(1);
  assert_ok(save(model));
  gb_set_check_nan_inf(false);
  set_gradient(gb_params_get(model.set, "b"), gb_full(GB_SHAPE(5), NAN));
  assert_ok(gb_optim_step(model.optims[1]));
  assert_fails(save(model), GB_ERR_NON_FINITE, "Nothing was saved");
  assert_ok(load(model));
  model_free(model);
}

RUN_CASES(FILE_CASE(a_resumed_run_continues_bit_for_bit),
          FILE_CASE(a_run_also_loads_as_just_its_weights), FILE_CASE(a_damaged_run_changes_nothing),
          FILE_CASE(huge_loaded_state_still_stops_an_overflowing_step),
          FILE_CASE(other_optimisers_are_refused),
          FILE_CASE(a_ruined_run_does_not_replace_a_good_one))
