#include "support.h"

#include <pthread.h>

TEST(a_handle_is_stale_after_its_scope_even_when_the_slot_is_reused) {
  int made;
  gb_scope scope = gb_scope_open();
  gb_tensor *old = AT(made, gb_ones(GB_SHAPE(3)));
  gb_scope_close(scope);
  gb_tensor *fresh = gb_zeros(GB_SHAPE(3));
  assert_null(gb_exp(old));
  assert_error(GB_ERR_STALE_HANDLE, "exp(): a tensor was used after its scope closed");
  assert_int_equal(site_line(0), made);
  assert_values(fresh, 0, 0, 0);
}

TEST(a_handle_is_stale_while_a_view_or_a_graph_still_has_its_values) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_scope scope = gb_scope_open();
  gb_tensor *x = FLOATS(3, 4);
  gb_tensor *view = gb_retain(gb_slice(x, 0, 1, 2));
  gb_tensor *loss = gb_scope_close_keeping(scope, gb_sum(gb_mul(w, x)));
  assert_int_equal(gb_numel(x), -1);
  assert_values(view, 4);
  assert_ok(gb_backward(loss));
  assert_values(gb_grad(w), 3, 4);
  gb_release(view);
  assert_int_equal(gb_rank(view), -1);
}

TEST(each_retain_needs_one_release) {
  gb_scope scope = gb_scope_open();
  gb_tensor *x = gb_retain(gb_retain(FLOATS(5)));
  gb_scope_close(scope);
  gb_release(x);
  assert_values(x, 5);
  gb_release(x);
  assert_true(isnan(gb_item(x)));

  gb_tensor *y = FLOATS(6);
  gb_release(y);
  assert_error(GB_ERR_LIFETIME, "no gb_retain() left");
  assert_values(y, 6);
}

TEST(closing_a_scope_closes_those_inside_it_and_twice_is_an_error) {
  gb_scope outer = gb_scope_open();
  gb_scope inner = gb_scope_open();
  gb_tensor *x = FLOATS(1);
  gb_scope_close(outer);
  assert_null(gb_last_error());
  gb_scope other = gb_scope_open();
  gb_tensor *y = FLOATS(2);
  gb_scope_close(inner);
  assert_error(GB_ERR_LIFETIME, "closed already");
  assert_values(y, 2);
  assert_int_equal(gb_numel(x), -1);
  gb_scope_close(other);
}

TEST(keeping_an_outer_tensor_or_a_failure_still_closes_the_scope) {
  gb_tensor *outer = FLOATS(1);
  gb_scope scope = gb_scope_open();
  assert_ptr_equal(gb_scope_close_keeping(scope, outer), outer);
  assert_values(outer, 1);

  scope = gb_scope_open();
  gb_tensor *inner = FLOATS(1, 2);
  assert_null(gb_scope_close_keeping(scope, gb_add(inner, FLOATS(1, 2, 3))));
  assert_error(GB_ERR_SHAPE, "[2] and [3]");
  assert_int_equal(gb_numel(inner), -1);
}

TEST(drop_frees_one_tensor_and_leaves_its_neighbours) {
  gb_tensor *a = FLOATS(1), *b = FLOATS(2), *c = FLOATS(3);
  gb_drop(a);
  {
    GB_SCOPE_GUARD;
    gb_drop(b);
  }
  assert_null(gb_last_error());
  assert_values(c, 3);
  assert_int_equal(gb_numel(a), -1);
  assert_int_equal(gb_numel(b), -1);
}

TEST(an_op_with_nothing_to_do_gives_a_handle_of_its_own) {
  gb_tensor *x = FLOATS(1, 2);
  gb_drop(gb_cast(x, GB_F32));
  assert_values(x, 1, 2);
}

static gb_tensor *leak_by_early_return(void) {
  GB_SCOPE_GUARD;
  return FLOATS(1);
}

TEST(the_guard_closes_its_scope_on_return) {
  assert_int_equal(gb_numel(leak_by_early_return()), -1);
}

typedef struct {
  gb_tensor *x;
  double sum;
  gb_status status;
  bool grad_enabled;
} Visit;

static void *sum_on_thread(void *argument) {
  Visit *visit = argument;
  visit->sum = gb_item(gb_sum(visit->x));
  visit->status = gb_error_kind(gb_last_error());
  visit->grad_enabled = gb_is_grad_enabled();
  return NULL;
}

static Visit visit_from_thread(gb_tensor *x) {
  Visit visit = {x};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, sum_on_thread, &visit), 0);
  pthread_join(thread, NULL);
  return visit;
}

TEST(another_thread_may_use_only_what_was_retained) {
  gb_tensor *x = FLOATS(1, 2);
  assert_int_equal(visit_from_thread(x).status, GB_ERR_LIFETIME);
  assert_null(gb_last_error());
  assert_true(visit_from_thread(gb_retain(x)).sum == 3);
  gb_release(x);
}

TEST(grad_mode_belongs_to_the_thread) {
  gb_tensor *w = gb_param("w", FLOATS(1));
  {
    GB_NO_GRAD_GUARD;
    assert_false(gb_requires_grad(gb_exp(w)));
    assert_true(visit_from_thread(w).grad_enabled);
  }
  assert_true(gb_requires_grad(gb_exp(w)));
}

RUN_CASES(CASE(a_handle_is_stale_after_its_scope_even_when_the_slot_is_reused),
          CASE(a_handle_is_stale_while_a_view_or_a_graph_still_has_its_values),
          CASE(each_retain_needs_one_release),
          CASE(closing_a_scope_closes_those_inside_it_and_twice_is_an_error),
          CASE(keeping_an_outer_tensor_or_a_failure_still_closes_the_scope),
          CASE(drop_frees_one_tensor_and_leaves_its_neighbours),
          CASE(an_op_with_nothing_to_do_gives_a_handle_of_its_own),
          CASE(the_guard_closes_its_scope_on_return),
          CASE(another_thread_may_use_only_what_was_retained),
          CASE(grad_mode_belongs_to_the_thread))
