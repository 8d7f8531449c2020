/* Bad arguments to the functions that are not ops, and callbacks that re-enter the library. */
#include "stress.h"

#include <limits.h>

/* `failed` is the call, and the test that it gave its value for failure. */
#define REFUSED(kind, failed) (gb_clear_error(), assert_true(failed), assert_error(kind, ""))
#define REFUSED_QUIETLY(kind, call) REFUSED(kind, ((call), true))

static gb_status read_nothing(const void *data, size_t count, void *user) {
  (void)data, (void)count, (void)user;
  return GB_OK;
}

static gb_status write_nothing(void *data, size_t count, void *user) {
  return read_nothing(data, count, user);
}

static gb_tensor *first_input(gb_list inputs, void *user) {
  (void)user;
  return inputs.items[0];
}

static void check_readers(gb_tensor *bad, gb_status kind) {
  REFUSED(kind, isnan(gb_item(bad)));
  REFUSED(kind, gb_size(bad, 0) == -1);
  REFUSED(kind, gb_numel(bad) == -1);
  REFUSED(kind, gb_rank(bad) == -1);
  REFUSED(kind, gb_sizes(bad).rank == -1);
  REFUSED(kind, gb_dtype_of(bad) == -1);
  REFUSED(kind, !gb_requires_grad(bad));
  REFUSED(kind, gb_read_f32(bad, &(float){0}, 1) == kind);
  REFUSED(kind, gb_read_f64(bad, &(double){0}, 1) == kind);
  REFUSED(kind, gb_read_i64(bad, &(int64_t){0}, 1) == kind);
  REFUSED(kind, gb_read_memory(bad, read_nothing, NULL) == kind);
  REFUSED(kind, gb_write_memory(bad, write_nothing, NULL) == kind);
  REFUSED(kind, gb_write_graph(stdout, bad) == kind);
  REFUSED_QUIETLY(kind, gb_print(bad));
}

static void check_autograd(gb_tensor *bad, gb_status kind) {
  gb_tensor *w = gb_param("w", FLOATS(1)), *y = gb_exp(w), *out = w;
  REFUSED(kind, !gb_param("w", bad));
  REFUSED(kind, gb_backward(bad) == kind);
  REFUSED(kind, gb_backward_with(bad, (gb_backward_options){true}) == kind);
  REFUSED(kind, gb_backward_from(bad, w, (gb_backward_options){0}) == kind);
  REFUSED(kind, !gb_has_grad(bad));
  REFUSED(kind, !gb_grad(bad));
  REFUSED_QUIETLY(kind, gb_zero_grad(bad));
  REFUSED(kind, !gb_derivative(bad, w));
  REFUSED(kind, !gb_derivative(y, bad));
  REFUSED(kind, gb_derivatives(y, GB_LIST(bad), &out) == kind && !out);
  REFUSED(kind, !gb_hook(bad, pass_gradient_on, NULL));
  REFUSED(kind, gb_unhook(bad, 1) == kind);
  REFUSED(kind, gb_freeze(bad, true) == kind);
  if (bad == GB_NONE) return;
  REFUSED(kind, gb_backward_from(y, bad, (gb_backward_options){0}) == kind);
  REFUSED(kind, !gb_apply(&square_function, GB_LIST(bad), NULL));
  REFUSED(kind, !gb_checkpoint(first_input, GB_LIST(bad), NULL));
  REFUSED(kind, gb_gradcheck(first_input, GB_LIST(bad), NULL) == kind);
  REFUSED(kind, !gb_retain(bad));
  REFUSED(kind, !gb_scope_close_keeping(gb_scope_open(), bad));
}

static void check_training(gb_tensor *bad, gb_status kind) {
  gb_params *set = gb_params_new("set");
  REFUSED(kind, !gb_sgd(GB_LIST(bad), 0.1));
  REFUSED(kind, !gb_adamw(GB_LIST(bad), 0.1));
  REFUSED(kind, isnan(gb_clip_grad_norm(GB_LIST(bad), 1)));
  REFUSED(kind, !gb_params_add(set, "w", bad));
  REFUSED(kind, !gb_params_add_buffer(set, "w", bad));
  gb_params_free(set);
}

TEST(every_kind_of_bad_handle_is_refused) {
  gb_tensor *stale = FLOATS(1);
  gb_drop(stale);
  const struct {
    gb_tensor *handle;
    gb_status kind;
  } cases[] = {{NULL, GB_ERR_ARGUMENT},
               {GB_NONE, GB_ERR_ARGUMENT},
               {stale, GB_ERR_STALE_HANDLE},
               {(gb_tensor *)UINTPTR_MAX, GB_ERR_STALE_HANDLE}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    check_readers(cases[i].handle, cases[i].kind);
    check_autograd(cases[i].handle, cases[i].kind);
    check_training(cases[i].handle, cases[i].kind);
  }
  REFUSED_QUIETLY(GB_ERR_STALE_HANDLE, gb_release(stale));
  REFUSED_QUIETLY(GB_ERR_STALE_HANDLE, gb_drop(stale));
}

#define BAD_ARGUMENT(failed) REFUSED(GB_ERR_ARGUMENT, failed)

TEST(null_pointers_are_refused) {
  gb_tensor *w = gb_param("w", FLOATS(1));
  BAD_ARGUMENT(!gb_from_f32(NULL, GB_SHAPE(1)));
  BAD_ARGUMENT(!gb_from_f64(NULL, GB_SHAPE(1)));
  BAD_ARGUMENT(!gb_from_i64(NULL, GB_SHAPE(1)));
  BAD_ARGUMENT(!gb_from_bool(NULL, GB_SHAPE(1)));
  BAD_ARGUMENT(!gb_param(NULL, w));
  BAD_ARGUMENT(gb_read_f32(w, NULL, 1));
  BAD_ARGUMENT(gb_read_memory(w, NULL, NULL));
  BAD_ARGUMENT(gb_write_memory(gb_detach(w), NULL, NULL));
  BAD_ARGUMENT(gb_memory_report(NULL));
  BAD_ARGUMENT(gb_write_graph(NULL, w));
  BAD_ARGUMENT(gb_derivatives(gb_exp(w), GB_LIST(w), NULL));
  BAD_ARGUMENT(!gb_hook(w, NULL, NULL));
  BAD_ARGUMENT(!gb_apply(NULL, GB_LIST(w), NULL));
  BAD_ARGUMENT(!gb_apply(&(gb_function){0}, GB_LIST(w), NULL));
  BAD_ARGUMENT(gb_save(NULL, w));
  BAD_ARGUMENT(!gb_saved(NULL, 0));
  BAD_ARGUMENT(!gb_checkpoint(NULL, GB_LIST(w), NULL));
  BAD_ARGUMENT(gb_gradcheck(NULL, GB_LIST(w), NULL));
  BAD_ARGUMENT(!gb_cat(gb_list_of(NULL, 1), 0));
  REFUSED_QUIETLY(GB_ERR_ARGUMENT, gb_fprint(NULL, w));
  REFUSED(GB_ERR_SHAPE, !gb_zeros(gb_shape_of(NULL, 2)));
  assert_null(gb_context_user(NULL));
}

TEST(so_are_null_optimisers_sets_names_and_paths) {
  gb_params *set = gb_params_new("set");
  gb_optim *none = NULL;
  BAD_ARGUMENT(gb_optim_step(NULL));
  BAD_ARGUMENT(gb_optim_set_learning_rate(NULL, 1));
  BAD_ARGUMENT(isnan(gb_optim_learning_rate(NULL)));
  BAD_ARGUMENT(gb_optim_steps(NULL) == -1);
  REFUSED_QUIETLY(GB_ERR_ARGUMENT, gb_optim_zero_grad(NULL));
  BAD_ARGUMENT(!gb_params_new(NULL));
  BAD_ARGUMENT(!gb_params_load(NULL));
  BAD_ARGUMENT(gb_params_count(NULL) == -1);
  BAD_ARGUMENT(!gb_params_name(NULL, 0));
  BAD_ARGUMENT(!gb_sgd(gb_params_list(NULL), 1));
  BAD_ARGUMENT(gb_params_set_metadata(set, "key", NULL));
  BAD_ARGUMENT(gb_run_save(set, &none, 1, "unused"));
  BAD_ARGUMENT(gb_run_load(set, NULL, 1, "unused"));
  BAD_ARGUMENT(gb_run_load(set, &none, INT_MIN, "unused"));
  for (int has_set = 0; has_set < 2; has_set++) {
    gb_params *params = has_set ? set : NULL;
    const char *text = has_set ? NULL : "unused";
    BAD_ARGUMENT(!gb_params_add(params, text, FLOATS(1)));
    BAD_ARGUMENT(!gb_params_get(params, text));
    BAD_ARGUMENT(!gb_params_has(params, text));
    BAD_ARGUMENT(gb_params_set_metadata(params, text, "value"));
    BAD_ARGUMENT(!gb_params_metadata(params, text));
    BAD_ARGUMENT(gb_params_save(params, text));
    BAD_ARGUMENT(gb_params_load_into(params, text));
    BAD_ARGUMENT(gb_run_save(params, NULL, 0, text));
    BAD_ARGUMENT(gb_run_load(params, NULL, 0, text));
  }
  gb_params_free(set);
}

TEST(so_are_wrong_types_counts_and_indices) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  REFUSED(GB_ERR_DTYPE, !gb_param("n", INTEGERS(1)));
  REFUSED(GB_ERR_DTYPE, gb_backward_from(w, INTEGERS(1, 2), (gb_backward_options){0}));
  REFUSED(GB_ERR_DTYPE, !gb_cast(w, (gb_dtype)-1));
  REFUSED(GB_ERR_SHAPE, isnan(gb_item(w)));
  REFUSED(GB_ERR_SHAPE, gb_read_f32(w, &(float){0}, SIZE_MAX));
  REFUSED(GB_ERR_SHAPE, !gb_zeros(gb_shape_of(&(int64_t){1}, INT_MIN)));
  REFUSED(GB_ERR_SHAPE, !gb_zeros(gb_shape_of(&(int64_t){1}, INT_MAX)));
  REFUSED(GB_ERR_INDEX, gb_size(w, INT_MIN) == -1);
  BAD_ARGUMENT(!gb_cat(gb_list_of(&w, SIZE_MAX), 0));
  BAD_ARGUMENT(gb_derivatives(gb_sum(w), gb_list_of(&w, SIZE_MAX), &(gb_tensor *){0}));
  assert_string_equal(gb_error_nth_site(gb_last_error(), SIZE_MAX).text, "");
  assert_string_equal(gb_status_name((gb_status)-1), "Unknown");
  REFUSED(GB_ERR_LIFETIME, !gb_scope_close_keeping((gb_scope){UINT64_MAX}, w));
}

/* What the hook below does before it passes its gradient on. */
static struct {
  enum { CLOSE_OUTER, LEAVE_OPEN, DROP_OUTER, LET_GO_OF_ALL, STEP, INNER_PASS, SAME_PASS } act;
  gb_scope scope;
  gb_tensor *w, *y, *loss, *other;
  gb_optim *optim;
  gb_status inner;
} plot;

static gb_tensor *meddle(gb_tensor *grad, void *user) {
  (void)user;
  gb_clear_error();
  if (plot.act == CLOSE_OUTER) gb_scope_close(plot.scope);
  if (plot.act == LEAVE_OPEN) plot.scope = gb_scope_open(), gb_set_grad_enabled(false);
  if (plot.act == DROP_OUTER) gb_drop(plot.other);
  if (plot.act == LET_GO_OF_ALL)
    gb_release(plot.loss), gb_release(plot.y), gb_optim_free(plot.optim), plot.optim = NULL;
  if (plot.act == STEP) gb_optim_step(plot.optim);
  if (plot.act == INNER_PASS) gb_backward(gb_sum(plot.other));
  if (plot.act == SAME_PASS) plot.act = LEAVE_OPEN, gb_backward(plot.y);
  plot.inner = last_kind();
  return grad;
}

/* Only the retains and the optimiser hold the graph. */
static gb_status backward_with_hook_that(int act) {
  plot.act = act;
  gb_scope making = gb_scope_open();
  plot.w = gb_param("w", FLOATS(3));
  plot.optim = gb_sgd(GB_LIST(plot.w), 1);
  gb_backward(plot.w);
  plot.y = gb_retain(gb_mul(plot.w, plot.w));
  plot.loss = gb_retain(gb_sum(plot.y));
  gb_scope_close(making);
  plot.scope = gb_scope_open();
  plot.other = gb_param("other", FLOATS(1));
  gb_hook(plot.y, meddle, NULL);
  return gb_backward(plot.loss);
}

static void end_plot(double gradient) {
  assert_values(gb_grad(plot.w), gradient);
  gb_release(plot.loss);
  gb_release(plot.y);
  gb_optim_free(plot.optim);
}

TEST(a_hook_cannot_end_what_the_caller_holds) {
  assert_ok(backward_with_hook_that(CLOSE_OUTER));
  assert_int_equal(plot.inner, GB_ERR_LIFETIME);
  end_plot(7);
  assert_ok(backward_with_hook_that(DROP_OUTER));
  assert_int_equal(plot.inner, GB_ERR_LIFETIME);
  end_plot(7);
}

TEST(what_a_hook_leaves_open_ends_with_it) {
  assert_ok(backward_with_hook_that(LEAVE_OPEN));
  assert_true(gb_is_grad_enabled());
  REFUSED_QUIETLY(GB_ERR_LIFETIME, gb_scope_close(plot.scope));
  end_plot(7);
}

TEST(a_hook_may_let_go_of_the_graph_and_free_the_optimiser) {
  assert_ok(backward_with_hook_that(LET_GO_OF_ALL));
  REFUSED(GB_ERR_STALE_HANDLE, !gb_grad(plot.w));
}

TEST(a_hook_may_run_a_pass_of_its_own) {
  assert_ok(backward_with_hook_that(INNER_PASS));
  assert_values(gb_grad(plot.other), 1);
  end_plot(7);
}

TEST(a_hook_that_spoils_the_running_graph_fails_the_pass) {
  assert_int_equal(backward_with_hook_that(STEP), GB_ERR_SAVED_VALUE_CHANGED);
  end_plot(1);
  assert_int_equal(backward_with_hook_that(SAME_PASS), GB_ERR_GRAPH_FREED);
  end_plot(7);
}

static void handle_once(const gb_error *error, void *status) {
  (void)error;
  gb_set_error_handler(NULL, NULL);
  *(gb_status *)status = gb_backward(NULL);
}

TEST(a_handler_may_remove_itself_and_pass_null) {
  gb_status status = GB_OK;
  gb_set_error_handler(handle_once, &status);
  REFUSED(GB_ERR_SHAPE, !gb_add(FLOATS(1, 2), FLOATS(1, 2, 3)));
  assert_int_equal(status, GB_ERR_ARGUMENT);
}

RUN_CASES(CASE(every_kind_of_bad_handle_is_refused), CASE(null_pointers_are_refused),
          CASE(so_are_null_optimisers_sets_names_and_paths),
          CASE(so_are_wrong_types_counts_and_indices),
          CASE(a_hook_cannot_end_what_the_caller_holds), CASE(what_a_hook_leaves_open_ends_with_it),
          CASE(a_hook_may_let_go_of_the_graph_and_free_the_optimiser),
          CASE(a_hook_may_run_a_pass_of_its_own),
          CASE(a_hook_that_spoils_the_running_graph_fails_the_pass),
          CASE(a_handler_may_remove_itself_and_pass_null))
