#include "model.h"

#include <stdatomic.h>
#include <unistd.h>

enum { SIDE = 384 };

/* Both ops are large enough to be shared out among the workers. */
static void use_the_workers(void) {
  GB_SCOPE_GUARD;
  gb_tensor *ones = gb_exp(gb_zeros(GB_SHAPE(SIDE, SIDE)));
  REQUIRE(gb_item(gb_mean(gb_matmul(ones, ones))) == SIDE);
}

static void train_on(void *model) {
  use_the_workers();
  REQUIRE(model_step(*(Model *)model) == GB_OK);
  REQUIRE(gb_backward(gb_sqrt(gb_param("w", gb_scalar(0)))) == GB_ERR_NON_FINITE);
  REQUIRE(report_has("SqrtGradNode"));
}

TEST(a_child_goes_on_training_its_parents_model) {
  Model model = model_new();
  train_on(&model);
  assert_true(in_child(train_on, &model));
  train_on(&model);
  model_free(model);
}

static atomic_bool stop;

static void fail_once(void *unused) {
  (void)unused;
  REQUIRE(gb_backward(gb_sqrt(gb_param("w", gb_scalar(0)))) == GB_ERR_NON_FINITE);
  REQUIRE(report_has("SqrtGradNode") && gb_exp(gb_zeros(GB_SHAPE(SIDE, SIDE))));
}

/* A new thread knows no stack yet, and so takes the loader's lock as well as ours. */
static void keep_the_locks_busy(void *unused) {
  while (!stop) in_thread(fail_once, unused);
}

/* The other thread's memory is lost to the child, which therefore skips the check for leaks. */
static void train_and_leave(void *model) {
  train_on(model);
  _exit(0);
}

TEST(a_fork_may_come_while_another_thread_is_in_the_library) {
#ifdef __SANITIZE_ADDRESS__
  skip(); /* the sanitizer's own allocator is not safe across such a fork */
#endif
  Model model = model_new();
  pthread_t other = start_thread(keep_the_locks_busy, NULL);
  for (int i = 0; i < 50; i++) REQUIRE(in_child(train_and_leave, &model));
  stop = true;
  pthread_join(other, NULL);
  model_free(model);
}

RUN_CASES(CASE(a_child_goes_on_training_its_parents_model),
          CASE(a_fork_may_come_while_another_thread_is_in_the_library))
