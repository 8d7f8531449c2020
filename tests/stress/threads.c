#include "model.h"

enum { THREADS = 4, STEPS = 20, LARGE = 1 << 18 };

static pthread_barrier_t barrier;

static void in_all_threads(Job job, void *contexts, size_t context_size) {
  pthread_t threads[THREADS];
  size_t before = gb_memory_held();
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (size_t i = 0; i < THREADS; i++)
    threads[i] = start_thread(job, (char *)contexts + i * context_size);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&barrier);
  if (context_size) assert_int_equal(gb_memory_held(), before);
}

/* The sum is large enough to be shared out among the workers. */
static void train(void *state) {
  gb_seed(7);
  Model model = model_new();
  for (int step = 0; step < STEPS; step++) {
    GB_SCOPE_GUARD;
    REQUIRE(model_step(model) == GB_OK);
    REQUIRE(gb_item(gb_sum(gb_exp(gb_zeros(GB_SHAPE(LARGE))))) == LARGE);
  }
  *(uint64_t *)state = model_state(model);
  model_free(model);
}

TEST(separate_models_train_at_once_as_they_do_alone) {
  uint64_t alone, together[THREADS];
  in_all_threads(train, together, sizeof *together);
  in_clean_thread(train, &alone);
  for (int i = 0; i < THREADS; i++) assert_int_equal(together[i], alone);
}

typedef struct {
  Model model;
  double loss;
} Shared;

static double seeded_loss(Model model) {
  GB_SCOPE_GUARD;
  gb_seed(3);
  return gb_item(model_loss(model));
}

static void evaluate(void *context) {
  const Shared *shared = context;
  for (int step = 0; step < STEPS; step++) REQUIRE(seeded_loss(shared->model) == shared->loss);
  REQUIRE(gb_params_metadata(shared->model.params, "epoch"));
}

TEST(threads_share_weights_that_none_writes) {
  Shared shared = {model_new()};
  shared.loss = seeded_loss(shared.model);
  in_all_threads(evaluate, &shared, 0);
  model_free(shared.model);
}

static void add_gradients(void *param) {
  for (int step = 0; step < STEPS; step++) {
    GB_SCOPE_GUARD;
    REQUIRE(gb_backward(gb_sum(gb_mul(param, param))) == GB_OK && gb_sum(gb_grad(param)));
  }
}

TEST(backward_passes_of_several_threads_add_up) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  in_all_threads(add_gradients, w, 0);
  assert_values(gb_grad(w), 2 * THREADS * STEPS, 4 * THREADS * STEPS);
}

static void use_and_release(void *x) {
  REQUIRE(gb_item(gb_sum(gb_slice(x, 0, 1, 3))) == 10);
  gb_release(x);
}

TEST(any_thread_may_be_the_last_to_release) {
  gb_scope scope = gb_scope_open();
  gb_tensor *x = gb_mul(gb_param("w", FLOATS(1, 2, 3)), gb_scalar(2));
  for (int i = 0; i < THREADS; i++) gb_retain(x);
  gb_scope_close(scope);
  in_all_threads(use_and_release, x, 0);
  assert_null(gb_neg(x));
  assert_error(GB_ERR_STALE_HANDLE, "");
}

static void fail_in_own_way(void *context) {
  char name[32];
  snprintf(name, sizeof name, "w%d", *(int *)context);
  gb_tensor *w = gb_param(name, gb_zeros(GB_SHAPE(2)));
  for (int step = 0; step < STEPS; step++) {
    GB_SCOPE_GUARD;
    bool fails = (*(int *)context + step) % 2;
    gb_clear_error();
    gb_backward(gb_sum(fails ? gb_sqrt(w) : w));
    pthread_barrier_wait(&barrier);
    REQUIRE(last_kind() == (fails ? GB_ERR_NON_FINITE : GB_OK));
    if (!fails) continue;
    REQUIRE(report_has(name) && is_json(gb_error_json(gb_last_error())));
    REQUIRE(strstr(gb_error_dot(gb_last_error()), name));
  }
}

TEST(errors_stay_with_their_thread) {
  in_all_threads(fail_in_own_way, (int[THREADS]){0, 1, 2, 3}, sizeof(int));
  assert_null(gb_last_error());
}

static void leave_everything_open(void *handle) {
  gb_scope_open();
  gb_tensor *w = *(gb_tensor **)handle = gb_param("w", gb_zeros(GB_SHAPE(1000)));
  gb_scope_open();
  gb_hook(w, pass_gradient_on, NULL);
  REQUIRE(gb_backward_with(gb_sum(gb_exp(w)), (gb_backward_options){true}) == GB_OK);
  REQUIRE(gb_backward(gb_sum(gb_log(w))) == GB_ERR_NON_FINITE);
}

TEST(a_threads_memory_and_handles_go_when_it_ends) {
  gb_tensor *handles[THREADS];
  in_all_threads(leave_everything_open, handles, sizeof *handles);
  assert_null(gb_neg(handles[0]));
  assert_error(GB_ERR_STALE_HANDLE, "");
}

static void report_memory_and_change_settings(void *param) {
  FILE *out = tmpfile();
  for (int step = 0; step < STEPS; step++) {
    GB_SCOPE_GUARD;
    REQUIRE(gb_set_call_stack_level(step % 4) == GB_OK && gb_set_threads(1 + step % 2) == GB_OK);
    gb_zero_grad(param);
    gb_tensor *loss = gb_sum(gb_sin(param));
    REQUIRE(gb_write_graph(out, loss) == GB_OK && gb_backward(loss) == GB_OK);
    REQUIRE(gb_memory_report(out) == GB_OK);
  }
  fclose(out);
}

TEST(settings_and_memory_reports_may_be_used_at_once) {
  in_all_threads(report_memory_and_change_settings, gb_param("w", FLOATS(1, 2)), 0);
}

RUN_CASES(CASE(separate_models_train_at_once_as_they_do_alone),
          CASE(threads_share_weights_that_none_writes),
          CASE(backward_passes_of_several_threads_add_up),
          CASE(any_thread_may_be_the_last_to_release), CASE(errors_stay_with_their_thread),
          CASE(a_threads_memory_and_handles_go_when_it_ends),
          CASE(settings_and_memory_reports_may_be_used_at_once))
