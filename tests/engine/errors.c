#include "support.h"

#include <jansson.h>

TEST(a_forward_mistake_names_the_op_the_shapes_and_the_line) {
  int made, failed;
  gb_tensor *a = AT(made, gb_ones(GB_SHAPE(2, 3)));
  gb_tensor *b = gb_ones(GB_SHAPE(4));
  assert_null(AT(failed, gb_mul(a, b)));
  assert_error(GB_ERR_SHAPE, "mul(): shapes [2, 3] and [4] do not broadcast.");
  assert_int_equal(line_under("In user code:"), failed);
  assert_int_equal(site_line(0), failed);
  assert_int_equal(site_line(1), made);

  assert_null(gb_select(a, 1, 3));
  assert_error(GB_ERR_INDEX, "select(): index 3 is out of range for dimension 1 of shape [2, 3]");
  assert_null(gb_cross_entropy(a, FLOATS(0, 1)));
  assert_error(GB_ERR_DTYPE, "cross_entropy(): the label must be i64, but is f32 [2]");
}

TEST(null_carries_the_first_error_until_it_is_returned_as_a_status) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *bad = gb_add(w, FLOATS(1, 2, 3));
  assert_int_equal(gb_backward(gb_sum(gb_tanh(bad))), GB_ERR_SHAPE);
  assert_error(GB_ERR_SHAPE, "add()");
  assert_int_equal(reports_seen, 1);

  assert_null(gb_tanh(bad));
  assert_error(GB_ERR_ARGUMENT, "tanh(): a tensor argument is NULL");
  gb_clear_error();
  assert_null(gb_last_error());
  assert_null(gb_exp(bad));
  assert_int_equal(reports_seen, 3);
}

TEST(a_bias_that_failed_is_not_taken_for_no_bias) {
  gb_tensor *x = gb_ones(GB_SHAPE(1, 2));
  assert_null(gb_linear(x, x, gb_zeros(GB_SHAPE(-1))));
  assert_error(GB_ERR_SHAPE, "zeros(): shape [-1] has a negative size");
  assert_values(gb_linear(x, x, GB_NONE), 2);
  assert_null(gb_linear(x, GB_NONE, GB_NONE));
  assert_error(GB_ERR_ARGUMENT, "GB_NONE");
}

TEST(a_repeat_is_reported_at_powers_of_ten_but_always_recorded) {
  for (int i = 1; i <= 100; i++) {
    gb_clear_error();
    assert_null(gb_reshape(FLOATS(1, 2), GB_SHAPE(i + 2)));
    assert_int_equal(reports_seen, 1 + (i >= 10) + (i >= 100));
  }
  assert_error(GB_ERR_SHAPE, "cannot become [102]");
  assert_error(GB_ERR_SHAPE, "100 times");
}

TEST(mistakes_on_different_lines_are_no_repeats_at_level_0) {
  gb_set_call_stack_level(0);
  gb_zeros(GB_SHAPE(-1));
  gb_zeros(GB_SHAPE(-1));
  assert_int_equal(reports_seen, 2);
}

TEST(a_bad_setting_is_refused_and_changes_nothing) {
  assert_int_equal(gb_set_call_stack_level(4), GB_ERR_SETTING);
  assert_error(GB_ERR_SETTING, "set_call_stack_level(): 4 is not allowed");
  assert_error(GB_ERR_SETTING, "In user code:");
  assert_int_equal(gb_set_threads(-1), GB_ERR_SETTING);
}

TEST(sizes_past_the_limits_are_refused) {
  assert_null(gb_zeros(GB_SHAPE(INT64_MAX, INT64_MAX, 0)));
  assert_error(GB_ERR_SHAPE, "past the limit");
  assert_null(gb_zeros(gb_shape_of((int64_t[9]){0}, 9)));
  assert_error(GB_ERR_SHAPE, "rank 9");
}

TEST(user_context_keeps_the_inner_error_as_its_cause) {
  int inner;
  assert_null(AT(inner, gb_zeros(GB_SHAPE(-1))));
  assert_int_equal(gb_fail("layer %d: %s", 3, gb_error_message(gb_last_error())), GB_ERR_CALLBACK);
  assert_error(GB_ERR_CALLBACK, "layer 3: zeros()");
  assert_int_equal(gb_error_kind(gb_error_cause(gb_last_error())), GB_ERR_SHAPE);
  assert_int_equal(site_line(0), inner);
}

static void fail_again(const gb_error *error, void *seen) {
  gb_zeros(GB_SHAPE(-2));
  *(gb_status *)seen = gb_error_kind(error);
}

TEST(a_handler_that_fails_does_not_disturb_the_error) {
  gb_status seen = GB_OK;
  gb_set_error_handler(fail_again, &seen);
  assert_int_equal(gb_backward(FLOATS(1)), GB_ERR_NO_GRADIENT);
  assert_int_equal(seen, GB_ERR_NO_GRADIENT);
  assert_error(GB_ERR_NO_GRADIENT, "does not depend on any parameter");
}

TEST(names_stay_text_in_the_terminal_and_in_json) {
  gb_grad(gb_param("a\"%s\n\033[31m\xff\xc3\xa9", FLOATS(1)));
  assert_error(GB_ERR_NO_GRADIENT, "a\"%s\\x0a\\x1b[31m\\xff\xc3\xa9");
  json_t *json = json_loads(gb_error_json(gb_last_error()), 0, NULL);
  assert_non_null(
      strstr(json_string_value(json_object_get(json, "message")), "a\"%s\n\033[31m\\xff\xc3\xa9"));
  assert_string_equal(json_string_value(json_object_get(json, "kind")), "NoGradient");
  assert_int_equal(json_integer_value(json_object_get(json, "version")), 1);
  assert_true(json_is_null(json_object_get(json, "cause")));
  json_decref(json);
}

RUN_CASES(CASE(a_forward_mistake_names_the_op_the_shapes_and_the_line),
          CASE(null_carries_the_first_error_until_it_is_returned_as_a_status),
          CASE(a_bias_that_failed_is_not_taken_for_no_bias),
          CASE(a_repeat_is_reported_at_powers_of_ten_but_always_recorded),
          CASE(mistakes_on_different_lines_are_no_repeats_at_level_0),
          CASE(a_bad_setting_is_refused_and_changes_nothing),
          CASE(sizes_past_the_limits_are_refused),
          CASE(user_context_keeps_the_inner_error_as_its_cause),
          CASE(a_handler_that_fails_does_not_disturb_the_error),
          CASE(names_stay_text_in_the_terminal_and_in_json))
