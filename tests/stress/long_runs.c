/* Long graphs on a small stack, and long runs in constant memory. */
#include "stress.h"

#include <malloc.h>

enum { NODES = 1000 * 1000, STEPS = 100 * 1000 };

static gb_tensor *chain(gb_tensor *x, gb_tensor *(*op)(gb_tensor *)) {
  x = gb_clone(x);
  for (int i = 0; i < NODES; i++) {
    gb_tensor *next = op(x);
    gb_drop(x);
    x = next;
  }
  return x;
}

static gb_tensor *view_of(gb_tensor *x) { return gb_transpose(x, 0, 0); }

static void run_retained_chain(void *unused) {
  (void)unused;
  gb_tensor *w = gb_param("w", FLOATS(3)), *y = gb_retain(chain(w, gb_abs));
  REQUIRE(gb_backward(y) == GB_OK && gb_item(gb_grad(w)) == 1);
  gb_release(y);
}

TEST(a_million_nodes_are_shared_run_and_freed) { in_clean_thread(run_retained_chain, NULL); }

static void run_views(void *unused) {
  (void)unused;
  gb_tensor *w = gb_param("w", FLOATS(3)), *y = chain(w, view_of);
  REQUIRE(gb_backward(y) == GB_OK && gb_item(gb_grad(w)) == 1);
}

TEST(a_million_views_are_run_and_freed) { in_clean_thread(run_views, NULL); }

static void run_nan_chain(void *unused) {
  (void)unused;
  gb_tensor *y = chain(gb_log(gb_param("w", FLOATS(-1))), gb_neg);
  REQUIRE(gb_backward(y) == GB_ERR_NON_FINITE && report_has("log()"));
  REQUIRE(strlen(gb_error_dot(gb_last_error())) < 100000);
}

TEST(a_nan_is_traced_back_through_a_million_nodes) { in_clean_thread(run_nan_chain, NULL); }

static void run_nan_gradient_chain(void *unused) {
  (void)unused;
  gb_tensor *y = gb_sqrt(chain(gb_param("w", FLOATS(0)), gb_neg));
  REQUIRE(gb_backward(y) == GB_ERR_NON_FINITE && report_has("SqrtGradNode"));
}

TEST(so_is_an_infinite_gradient) { in_clean_thread(run_nan_gradient_chain, NULL); }

static gb_tensor *refuse_gradient(gb_tensor *grad, void *user) {
  (void)grad;
  gb_fail("step %d is refused", *(int *)user);
  return NULL;
}

static gb_status step_of(gb_tensor *w, int step) {
  GB_SCOPE_GUARD;
  gb_tensor *y = gb_tanh(w);
  int fault = step % 10 ? -1 : step / 10 % 4;
  if (fault == 0) y = gb_sqrt(gb_sub(y, gb_detach(y)));
  if (fault == 1) gb_add_(y, y);
  if (fault == 2) y = gb_matmul(y, gb_ones(GB_SHAPE(3, 3)));
  if (fault == 3) gb_hook(y, refuse_gradient, &step);
  return gb_backward(gb_sum(gb_mul(y, y)));
}

static size_t heap_in_use(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(a_hundred_thousand_steps_with_failures_keep_memory_flat) {
  enum { WARM_UP = 2000, SLACK = 64 << 10 }; /* less than a byte per step */
  gb_tensor *w = gb_param("w", FLOATS(1, -2));
  gb_optim *optim = gb_adamw(GB_LIST(w), 1e-5);
  size_t held = 0, heap = 0;
  for (int step = 0; step < STEPS; step++) {
    if (step == WARM_UP) held = gb_memory_held(), heap = heap_in_use();
    gb_optim_zero_grad(optim);
    if (step_of(w, step) == GB_OK)
      assert_ok(gb_optim_step(optim));
    else if (step % 1000 < 40)
      assert_true(report_has("step_of"));
  }
  assert_int_equal(gb_optim_steps(optim), STEPS / 10 * 9);
  assert_int_equal(gb_memory_held(), held);
  assert_in_range(heap_in_use(), 0, heap + SLACK);
  gb_optim_free(optim);
}

RUN_CASES(CASE(a_hundred_thousand_steps_with_failures_keep_memory_flat),
          CASE(a_million_nodes_are_shared_run_and_freed), CASE(a_million_views_are_run_and_freed),
          CASE(a_nan_is_traced_back_through_a_million_nodes), CASE(so_is_an_infinite_gradient))
