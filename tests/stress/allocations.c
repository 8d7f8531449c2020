/* Fails each allocation of a piece of work in turn. The linker sends the library's calls here.
 * Every trial is a new process and a new thread, so that no cache hides an allocation. */
#include "model.h"
#include "tensor/pool.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  void (*work)(Model model);
  gb_status expected; /* when nothing fails */
  long failing;       /* the allocation that fails; 0 for none */
  bool and_the_rest;
  Model model;
  uint64_t state_before;
} Trial;

/* Written by the child. The first two come from the trial in which nothing fails. */
static struct {
  long points, refused;
  uint64_t state;
} * outcome;

static const Trial *armed;
static long allocations;
static char path[] = P_tmpdir "/gradblame-XXXXXX";
static FILE *sink;

static bool must_fail(void) {
  if (!armed) return false;
  allocations++;
  bool fails = armed->and_the_rest ? allocations >= armed->failing : allocations == armed->failing;
  if (fails) errno = ENOMEM;
  return fails;
}

#define WRAP(type, name, parameters, arguments) \
  type __real_##name parameters;                \
  type __wrap_##name parameters { return must_fail() ? NULL : __real_##name arguments; }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, (void *old, size_t size), (old, size))
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, (const char *text), (text))
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size))
WRAP(FILE *, fdopen, (int file, const char *mode), (file, mode))

/* With no budget the pool caches nothing, so each use of it is an allocation. */
void *__real_pool_take_from_system(size_t bytes);
void *__wrap_pool_take_from_system(size_t bytes) {
  void *block = __real_pool_take_from_system(bytes);
  thread_pool->budget = 0;
  return block;
}

/* It leaves the model one step and one backward pass further on than the file. */
static void prepare(void *context) {
  Trial *trial = context;
  gb_seed(1);
  trial->model = model_new();
  REQUIRE(gb_backward(gb_sum(gb_params_get(trial->model.params, "gain"))) == GB_OK);
  REQUIRE(gb_optim_step(trial->model.optim) == GB_OK);
  REQUIRE(gb_backward(gb_norm(gb_params_get(trial->model.params, "weight"))) == GB_OK);
  trial->state_before = model_state(trial->model);
}

static void check_file_is_whole(void) {
  gb_params *saved = gb_params_load(path);
  REQUIRE(gb_params_count(saved) == 5);
  gb_params_free(saved);
}

static void attempt(void *context) {
  const Trial *trial = context;
  armed = trial;
  gb_seed(2);
  trial->work(trial->model);
  armed = NULL;
  if (last_kind() != trial->expected) {
    REQUIRE(trial->failing && root_kind() == GB_ERR_OUT_OF_MEMORY);
    outcome->refused++;
    gb_clear_error();
    REQUIRE(model_state(trial->model) == trial->state_before);
    check_file_is_whole();
    gb_seed(2);
    trial->work(trial->model);
    REQUIRE(last_kind() == trial->expected);
  }
  if (!trial->failing) {
    outcome->points = allocations;
    outcome->state = model_state(trial->model);
  }
  REQUIRE(allocations >= trial->failing && model_state(trial->model) == outcome->state);
  model_free(trial->model);
}

static void run_trial(void *trial) {
  in_thread(prepare, trial);
  in_thread(attempt, trial);
  REQUIRE(gb_memory_held() == 0);
}

static void fail_each_allocation(void (*work)(Model model), gb_status expected) {
  outcome->refused = 0;
  assert_true(in_child(run_trial, &(Trial){work, expected}));
  int wrong = 0;
  for (long point = 1; point <= outcome->points && wrong < 3; point++)
    for (int rest = 0; rest < 2; rest++)
      if (!in_child(run_trial, &(Trial){work, expected, point, rest})) {
        print_error("  when allocation %ld%s failed\n", point, rest ? " and all later ones" : "");
        wrong++;
      }
  print_message("%ld allocation points; %ld of %ld trials gave OutOfMemory\n", outcome->points,
                outcome->refused, 2 * outcome->points);
  assert_int_equal(wrong, 0);
  assert_true(outcome->refused > 0);
}

#define FAILING_TEST(name, expected)                          \
  static void name##_work(Model model);                       \
  TEST(name) { fail_each_allocation(name##_work, expected); } \
  static void name##_work(__attribute__((unused)) Model model)

FAILING_TEST(building_a_model, GB_OK) { model_free(model_new()); }
FAILING_TEST(forward_and_backward, GB_OK) { gb_backward(model_loss(model)); }
FAILING_TEST(clipping, GB_OK) { gb_clip_grad_norm(gb_params_list(model.params), 0.5); }
FAILING_TEST(an_optimiser_step, GB_OK) { gb_optim_step(model.optim); }
FAILING_TEST(saving_a_run, GB_OK) { gb_run_save(model.params, &model.optim, 1, path); }
FAILING_TEST(loading_a_run, GB_OK) { gb_run_load(model.params, &model.optim, 1, path); }
FAILING_TEST(loading_a_new_set, GB_OK) { gb_params_free(gb_params_load(path)); }

static gb_tensor *apply_square(gb_list inputs, void *user) {
  return gb_apply(&square_function, inputs, user);
}

FAILING_TEST(checking_gradients, GB_OK) { gb_gradcheck(apply_square, GB_LIST(gb_scalar(3)), NULL); }

FAILING_TEST(describing_a_graph, GB_OK) {
  gb_tensor *y = gb_exp(gb_params_get(model.params, "gain"));
  if (gb_write_graph(sink, y) == GB_OK && gb_memory_report(sink) == GB_OK) gb_fprint(sink, y);
}

static void read_reports(void) {
  const gb_error *error = gb_last_error();
  const char *text = gb_error_text(error), *json = gb_error_json(error), *dot = gb_error_dot(error);
  gb_error_site site = gb_error_nth_site(error, 0);
  armed = NULL;
  REQUIRE(*text && is_json(json) && dot && site.place.file && site.text);
}

FAILING_TEST(reporting_a_nan, GB_ERR_NON_FINITE) {
  gb_tensor *gain = gb_params_get(model.params, "gain");
  gb_backward(gb_sum(gb_sqrt(gb_sub(gain, gb_detach(gain)))));
  read_reports();
}

static void save_first_run(void *unused) {
  (void)unused;
  Model model = model_new();
  REQUIRE(model_step(model) == GB_OK && gb_run_save(model.params, &model.optim, 1, path) == GB_OK);
  model_free(model);
}

/* This process never makes a tensor, which keeps its children's tables empty. */
int main(void) {
  outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  sink = tmpfile();
  json_set_alloc_funcs(__wrap_malloc, free);
  setenv("GRADBLAME_ON_ERROR", "silent", 1);
  setenv("GRADBLAME_THREADS", "1", 1);
  REQUIRE(close(mkstemp(path)) == 0 && in_child(save_first_run, NULL));
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(building_a_model),   cmocka_unit_test(forward_and_backward),
      cmocka_unit_test(clipping),           cmocka_unit_test(an_optimiser_step),
      cmocka_unit_test(loading_a_run),      cmocka_unit_test(loading_a_new_set),
      cmocka_unit_test(saving_a_run),       cmocka_unit_test(checking_gradients),
      cmocka_unit_test(describing_a_graph), cmocka_unit_test(reporting_a_nan)};
  int failed = cmocka_run_group_tests(cases, NULL, NULL);
  unlink(path);
  return failed;
}
