#include "support.h"

TEST(the_first_write_after_the_save_is_named) {
  int first;
  gb_tensor *w = gb_param("w", FLOATS(1, 2)), *x = FLOATS(3, 4);
  gb_add_(x, x);
  gb_tensor *loss = gb_sum(gb_mul(w, x));
  AT(first, gb_copy_(gb_detach(gb_slice(x, 0, 0, 1)), gb_scalar(9)));
  gb_fill_(x, 0);
  assert_int_equal(gb_backward(loss), GB_ERR_SAVED_VALUE_CHANGED);
  assert_int_equal(site_line(0), first);
}

TEST(a_write_to_a_value_that_no_gradient_needs_is_no_error) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *h = gb_add(w, w);
  gb_tensor *loss = gb_sum(gb_mul(h, FLOATS(3, 4)));
  gb_fill_(h, 0);
  assert_ok(gb_backward(loss));
  assert_values(gb_grad(w), 6, 8);
}

TEST(slice_assignment_reaches_the_base_and_its_older_views) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *buffer = gb_zeros(GB_SHAPE(4));
  gb_tensor *tail = gb_slice(buffer, 0, 2, 4);
  gb_copy_(gb_slice(buffer, 0, 1, 3), gb_mul(w, w));
  assert_values(buffer, 0, 1, 4, 0);
  assert_ok(gb_backward(gb_add(gb_sum(buffer), gb_sum(tail))));
  assert_values(gb_grad(w), 2, 8);
}

TEST(an_operand_that_overlaps_the_target_is_read_first) {
  gb_tensor *x = FLOATS(1, 2, 3, 4);
  gb_add_(gb_slice(x, 0, 1, 4), gb_slice(x, 0, 0, 3));
  assert_values(x, 1, 3, 5, 7);
}

TEST(a_parameter_is_written_only_outside_the_graph) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  assert_null(gb_add_(gb_slice(w, 0, 0, 1), gb_scalar(1)));
  assert_error(GB_ERR_IN_PLACE, "a parameter cannot be changed in place");
  gb_add_(gb_detach(w), gb_scalar(1));
  {
    GB_NO_GRAD_GUARD;
    gb_mul_(w, gb_scalar(2));
  }
  assert_values(w, 4, 6);
  assert_ok(gb_backward(gb_sum(w)));
}

TEST(a_refused_write_changes_nothing) {
  gb_tensor *counts = INTEGERS(1, 2);
  assert_null(gb_add_(counts, FLOATS(0.5F, 1)));
  assert_error(GB_ERR_DTYPE, "the i64 target cannot hold");
  assert_null(gb_add_(counts, INTEGERS(1, 2, 3)));
  assert_values(counts, 1, 2);
}

RUN_CASES(CASE(the_first_write_after_the_save_is_named),
          CASE(a_write_to_a_value_that_no_gradient_needs_is_no_error),
          CASE(slice_assignment_reaches_the_base_and_its_older_views),
          CASE(an_operand_that_overlaps_the_target_is_read_first),
          CASE(a_parameter_is_written_only_outside_the_graph),
          CASE(a_refused_write_changes_nothing))
