#include "files.h"

static gb_optim *make_optimiser(const char *name, gb_list params) {
  if (strcmp(name, "sgd") == 0) return gb_sgd(params, 0.1);
  if (strcmp(name, "sgd_with") == 0) return gb_sgd_with(params, 0.1, (gb_sgd_options){0.9, 0.05});
  if (strcmp(name, "adamw") == 0) return gb_adamw(params, 0.1);
  return gb_adamw_with(params, 0.1, (gb_adamw_options){0.8, 0.95, 1e-3, 0.2});
}

static const char *const optimisers[] = {"sgd", "sgd_with", "adamw", "adamw_with"};

/* The 37 reference values are repeated in `rows` rows, so that large steps use threads. */
static void check_optimiser(gb_params *torch, const char *name, gb_dtype dtype, int64_t rows) {
  GB_SCOPE_GUARD;
  gb_tensor *ones = gb_ones(GB_SHAPE(rows, 1));
  gb_tensor *w = gb_param("w", gb_cast(gb_mul(ones, gb_params_get(torch, "initial")), dtype));
  gb_optim *optim = make_optimiser(name, GB_LIST(w));
  for (int step = 0; step < 6; step++) {
    gb_optim_zero_grad(optim);
    if (step != 1)
      set_gradient(w, gb_mul(ones, gb_select(gb_params_get(torch, "gradients"), 0, step)));
    if (step == 3) assert_ok(gb_optim_set_learning_rate(optim, gb_optim_learning_rate(optim) / 2));
    assert_ok(gb_optim_step(optim));
  }
  assert_int_equal(gb_optim_steps(optim), 6);
  assert_close(w, gb_mul(ones, gb_params_get(torch, name)), dtype == GB_F32 ? 1e-6 : 1e-14);
  gb_optim_free(optim);
}

TEST(optimisers_match_pytorch_on_every_tier) {
  gb_params *torch = gb_params_load(FIXTURES "optimisers.safetensors");
  for (int tier = 0; tier <= GB_KERNELS_AVX512 && gb_set_kernel_tier(tier) == GB_OK; tier++) {
    for (int i = 0; i < 4; i++) {
      check_optimiser(torch, optimisers[i], GB_F32, 1);
      check_optimiser(torch, optimisers[i], GB_F64, 1);
      check_optimiser(torch, optimisers[i], GB_F32, 501);
    }
  }
  gb_params_free(torch);
}

/* Afterwards it must go on exactly as a twin that never met the bad gradient. */
TEST(a_non_finite_step_changes_nothing) {
  for (int i = 0; i < 4; i++) {
    gb_tensor *a = gb_param("a", FLOATS(1, 2)), *b = gb_param("b", FLOATS(3, 4));
    gb_tensor *twin = gb_param("twin", a);
    gb_optim *optim = make_optimiser(optimisers[i], GB_LIST(a, b));
    gb_optim *twin_optim = make_optimiser(optimisers[i], GB_LIST(twin));
    set_gradient(a, FLOATS(1, -1));
    set_gradient(twin, FLOATS(1, -1));
    set_gradient(b, FLOATS(1, 1));
    int line;
    AT(line, gb_fill_(gb_grad(b), NAN));
    assert_int_equal(gb_optim_step(optim), GB_ERR_NON_FINITE);
    assert_error(GB_ERR_NON_FINITE, "\"b\" [2]");
    assert_int_equal(site_line(0), line);
    assert_values(a, 1, 2);
    assert_values(b, 3, 4);
    assert_int_equal(gb_optim_steps(optim), 0);

    gb_zero_grad(b);
    assert_ok(gb_optim_step(optim));
    assert_ok(gb_optim_step(twin_optim));
    assert_close(a, twin, 0);
    gb_optim_free(optim);
    gb_optim_free(twin_optim);
  }
}

TEST(a_step_that_overflows_is_refused) {
  gb_tensor *w = gb_param("w", FLOATS(1));
  set_gradient(w, FLOATS(1e30F));
  gb_optim *sgd = gb_sgd(GB_LIST(w), 1e10), *adamw = gb_adamw(GB_LIST(w), 0.1);
  assert_fails(gb_optim_step(sgd), GB_ERR_NON_FINITE, "lower the learning rate");
  assert_fails(gb_optim_step(adamw), GB_ERR_NON_FINITE, "overflows");
  assert_values(w, 1);
  gb_optim_free(sgd);
  gb_optim_free(adamw);
}

TEST(bad_settings_are_refused) {
  gb_tensor *w = gb_param("w", FLOATS(1));
  assert_gives_null(gb_sgd(gb_list_of(NULL, 0), 1), GB_ERR_ARGUMENT, "empty");
  assert_gives_null(gb_sgd(GB_LIST(w, w), 1), GB_ERR_ARGUMENT, "\"w\" is in the list twice");
  assert_gives_null(gb_sgd(GB_LIST(FLOATS(1)), 1), GB_ERR_NO_GRADIENT, "not a parameter");
  assert_gives_null(gb_sgd(GB_LIST(w), -1), GB_ERR_ARGUMENT, "learning rate is -1");
  assert_gives_null(gb_adamw(GB_LIST(w), NAN), GB_ERR_ARGUMENT, "learning rate");
  assert_gives_null(gb_adamw_with(GB_LIST(w), 1, (gb_adamw_options){0}), GB_ERR_ARGUMENT,
                    "GB_ADAMW_DEFAULTS");
  assert_gives_null(gb_adamw_with(GB_LIST(w), 1, (gb_adamw_options){1, 0.9, 1e-8}), GB_ERR_ARGUMENT,
                    "beta1 is 1");
  assert_fails(gb_optim_step(NULL), GB_ERR_ARGUMENT, "optimiser is NULL");
  assert_true(isnan(gb_clip_grad_norm(GB_LIST(w), NAN)));
  assert_error(GB_ERR_ARGUMENT, "max_norm");
}

TEST(clipping_matches_pytorch) {
  gb_params *torch = gb_params_load(FIXTURES "optimisers.safetensors");
  gb_tensor *a = gb_param("a", gb_params_get(torch, "initial")), *b = gb_param("b", a);
  gb_tensor *gradients = gb_params_get(torch, "gradients"), *unused = gb_param("unused", a);
  set_gradient(a, gb_select(gradients, 0, 0));
  set_gradient(b, gb_select(gradients, 0, 1));
  gb_tensor *norm = gb_params_get(torch, "norm");
  assert_close(gb_scalar(gb_clip_grad_norm(GB_LIST(a, b), INFINITY)), norm, 1e-14);
  assert_close(gb_grad(a), gb_select(gradients, 0, 0), 0);
  assert_close(gb_scalar(gb_clip_grad_norm(GB_LIST(a, unused, b), 0.5)), norm, 1e-14);
  assert_close(gb_grad(a), gb_select(gb_params_get(torch, "clipped"), 0, 0), 1e-14);
  assert_close(gb_grad(b), gb_select(gb_params_get(torch, "clipped"), 0, 1), 1e-14);
  gb_params_free(torch);
}

TEST(the_norm_is_accurate_at_any_scale_and_length) {
  const struct {
    gb_dtype dtype;
    double value;
    int64_t side;
  } cases[] = {{GB_F32, 0.1, 2000},
               {GB_F32, 3e38, 3},
               {GB_F32, 1e-30, 3},
               {GB_F64, 1e290, 3},
               {GB_F64, 1e-300, 3}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    int64_t side = cases[i].side;
    gb_tensor *w = gb_param("w", gb_cast(gb_ones(GB_SHAPE(side, side)), cases[i].dtype));
    set_gradient(w, gb_mul(w, gb_scalar(cases[i].value)));
    double norm = cases[i].value * (double)side;
    assert_values(gb_scalar(gb_clip_grad_norm(GB_LIST(w), 1e-6) / norm), 1);
    assert_values(gb_scalar(gb_clip_grad_norm(GB_LIST(w), INFINITY) / fmin(norm, 1e-6)), 1);
  }
}

TEST(clipping_refuses_a_non_finite_gradient) {
  gb_tensor *a = gb_param("a", FLOATS(0)), *b = gb_param("b", FLOATS(0));
  set_gradient(a, FLOATS(5));
  set_gradient(b, FLOATS(5));
  gb_fill_(gb_grad(b), INFINITY);
  assert_true(isnan(gb_clip_grad_norm(GB_LIST(a, b), 1)));
  assert_error(GB_ERR_NON_FINITE, "the gradient of \"b\"");
  assert_values(gb_grad(a), 5);
}

TEST(steps_and_clipping_are_tracked_writes) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_optim *optim = gb_sgd(GB_LIST(w), 1);
  set_gradient(w, FLOATS(3, 4));
  gb_tensor *uses_gradient = gb_sum(gb_mul(w, gb_grad(w))), *uses_weights = gb_sum(gb_mul(w, w));
  gb_clip_grad_norm(GB_LIST(w), 1);
  assert_fails(gb_backward(uses_gradient), GB_ERR_SAVED_VALUE_CHANGED, "by clip_grad_norm()");
  assert_ok(gb_optim_step(optim));
  assert_fails(gb_backward(uses_weights), GB_ERR_SAVED_VALUE_CHANGED, "by optim_step()");
  gb_optim_free(optim);
}

TEST(a_frozen_parameter_is_left_out_until_it_thaws) {
  gb_tensor *a = gb_param("a", FLOATS(2)), *b = gb_param("b", FLOATS(3));
  gb_optim *optim = gb_sgd(GB_LIST(a, b), 1);
  gb_tensor *recorded_before = gb_mul(a, b);
  assert_ok(gb_freeze(a, true));
  assert_false(gb_requires_grad(gb_exp(a)));
  assert_ok(gb_backward(recorded_before));
  assert_false(gb_has_grad(a));

  assert_ok(gb_freeze(a, false));
  assert_ok(gb_backward(gb_mul(a, b)));
  assert_ok(gb_freeze(a, true));
  assert_values(gb_scalar(gb_clip_grad_norm(GB_LIST(a, b), INFINITY)), 4);
  assert_ok(gb_optim_step(optim));
  assert_values(a, 2);
  assert_values(b, -1);
  assert_values(gb_grad(a), 3);
  assert_fails(gb_freeze(gb_exp(b), true), GB_ERR_NO_GRADIENT, "not a parameter");
  gb_optim_free(optim);
}

RUN_CASES(CASE(optimisers_match_pytorch_on_every_tier), CASE(a_non_finite_step_changes_nothing),
          CASE(a_step_that_overflows_is_refused), CASE(bad_settings_are_refused),
          CASE(clipping_matches_pytorch), CASE(the_norm_is_accurate_at_any_scale_and_length),
          CASE(clipping_refuses_a_non_finite_gradient), CASE(steps_and_clipping_are_tracked_writes),
          CASE(a_frozen_parameter_is_left_out_until_it_thaws))
