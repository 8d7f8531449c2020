/* What the fault corpus does not cover: the wording of causes, and the other outputs. */
#include "support.h"

#include <stdlib.h>

static int count_of(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++) count++;
  return count;
}

TEST(a_harmless_mask_is_not_blamed_for_a_later_nan) {
  int logged;
  gb_tensor *w = gb_param("w", FLOATS(1, 2, 3));
  gb_tensor *masked = gb_add(w, FLOATS(-INFINITY, 0, 0));
  gb_tensor *both = gb_cat(GB_LIST(masked, AT(logged, gb_log(gb_sub(w, gb_scalar(1.5))))), 0);
  assert_int_equal(gb_backward(gb_select(gb_softmax(both, 0), 0, 1)), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE,
               "log() is not defined below 0, and its input is -0.5 at [0] (1 of 3 elements)");
  assert_int_equal(site_line(0), logged);
}

TEST(the_source_of_an_operand_is_found_through_moves_and_scalings) {
  int zero, divided;
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *divisor = AT(zero, gb_relu(FLOATS(-1, 1)));
  divisor =
      gb_cast(gb_neg(gb_mul(gb_scalar(3), gb_clone(gb_reshape(divisor, GB_SHAPE(1, 2))))), GB_F64);
  assert_int_equal(gb_backward(gb_sum(AT(divided, gb_div(w, divisor)))), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE, "div() divides by zero, and its operands are 1 and 0 at [0, 0]");
  assert_int_equal(site_line(0), divided);
  assert_int_equal(site_line(1), zero);
}

TEST(a_nan_is_followed_through_a_long_chain_and_in_place_ops) {
  int loaded;
  gb_tensor *w = gb_param("w", FLOATS(1, 1));
  gb_tensor *h = gb_mul(w, AT(loaded, FLOATS(0, NAN)));
  for (int i = 0; i < 500; i++) h = gb_relu_(gb_add_(gb_mul(h, w), w));
  assert_int_equal(gb_backward(gb_sum(h)), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE, "from_f32() was given NaN at [1] (1 of 2 elements)");
  assert_int_equal(site_line(0), loaded);
}

TEST(a_value_that_stays_infinite_keeps_memory_flat) {
  gb_tensor *best = gb_retain(gb_full(GB_SHAPE(1000), -INFINITY));
  size_t held = 0;
  for (int step = 0; step < 2000; step++) {
    GB_SCOPE_GUARD;
    gb_tensor *next = gb_retain(gb_minimum(best, gb_rand(GB_SHAPE(1000))));
    gb_release(best);
    best = next;
    if (step == 200) held = gb_memory_held();
  }
  assert_true(gb_memory_held() <= held);
  gb_release(best);
}

TEST(a_mask_times_zero_blames_the_product) {
  int product;
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *log_p = gb_log_softmax(gb_masked_fill(w, gb_lt(w, gb_scalar(2)), -INFINITY), 0);
  gb_tensor *entropy = AT(product, gb_mul(gb_exp(log_p), log_p));
  assert_int_equal(gb_backward(gb_sum(entropy)), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE, "a mask's -Inf became NaN (0 * Inf) in mul()");
  assert_int_equal(site_line(0), product);
}

TEST(a_run_that_diverges_under_the_users_own_update_names_that) {
  int updated = 0;
  gb_tensor *w = gb_param("w", FLOATS(1));
  while (gb_backward(gb_mul(w, w)) == GB_OK) {
    AT(updated, gb_sub_(gb_detach(w), gb_mul(gb_grad(w), gb_scalar(50))));
    gb_zero_grad(w);
  }
  assert_error(GB_ERR_NON_FINITE, "\"w\" has grown to about");
  assert_int_equal(site_line(0), updated);
}

TEST(a_value_computed_outside_the_loop_is_not_told_to_retain_the_graph) {
  int outside;
  gb_tensor *scaled = AT(outside, gb_exp(gb_param("w", FLOATS(1))));
  gb_status status = GB_OK;
  for (volatile int step = 0; step < 2; step++) status = gb_backward(gb_tanh(scaled));
  assert_int_equal(status, GB_ERR_GRAPH_FREED);
  assert_report_lacks("retain_graph");
  assert_int_equal(site_line(0), outside);
}

TEST(a_missing_gradient_says_why) {
  int detached, cleared;
  gb_tensor *w = gb_param("w", FLOATS(1)), *v = gb_param("v", FLOATS(1));
  assert_null(gb_grad(w));
  assert_error(GB_ERR_NO_GRADIENT, "no backward pass has run");
  {
    GB_SCOPE_GUARD;
    assert_ok(gb_backward(gb_mul(v, AT(detached, gb_detach(gb_exp(gb_tanh(w)))))));
  }
  assert_null(gb_grad(w));
  assert_error(GB_ERR_NO_GRADIENT, "detach() cut the path");
  assert_int_equal(site_line(0), detached);
  AT(cleared, gb_zero_grad(v));
  assert_null(gb_grad(v));
  assert_int_equal(site_line(0), cleared);
  assert_null(gb_grad(gb_exp(v)));
  assert_error(GB_ERR_NO_GRADIENT, "only leaves store gradients");
}

TEST(the_accessors_give_what_the_json_has) {
  int rooted;
  gb_backward(AT(rooted, gb_sqrt(gb_param("w", FLOATS(0)))));
  const gb_error *error = gb_last_error();
  gb_error_site site = gb_error_site_at(error, 0);
  assert_string_equal(site.role, "cause");
  assert_string_equal(site.op, "sqrt");
  assert_string_equal(site.place.function, __func__);
  assert_int_equal(site.place.line, rooted);
  assert_string_equal(gb_error_hint(error), "add a small epsilon under the root.");
  assert_non_null(strstr(gb_error_reason(error), "infinite derivative"));
  assert_int_equal(gb_error_site_at(error, gb_error_site_count(error)).place.line, 0);
}

TEST(a_drawing_of_ten_thousand_nodes_is_small_and_marks_the_way) {
  gb_tensor *h = gb_param("a \"w\"\\\n", FLOATS(0));
  for (volatile int i = 0; i < 5000; i++) h = gb_abs(gb_add(h, gb_scalar(0)));
  assert_int_equal(gb_backward(gb_log(h)), GB_ERR_NON_FINITE);
  const char *dot = gb_error_dot(gb_last_error());
  assert_true(count_of(dot, "[label=") < 10);
  assert_non_null(strstr(dot, "AddGradNode (5000 nodes)\\nf32 [1]\\nblame.c:"));
  assert_non_null(strstr(dot, "a \\\"w\\\"\\\\\\\\x0a"));

  gb_backward(gb_sqrt(gb_exp(gb_neg(gb_param("w", FLOATS(200))))));
  assert_int_equal(count_of(gb_error_dot(gb_last_error()), "penwidth"), 3);
}

static char *captured(gb_tensor *graph_of) {
  static char *text;
  static size_t size;
  FILE *out = open_memstream(&text, &size);
  assert_ok(graph_of ? gb_write_graph(out, graph_of) : gb_memory_report(out));
  fclose(out);
  return text;
}

TEST(a_healthy_graph_can_be_drawn) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  char *dot = captured(gb_sum(gb_mul(w, gb_exp(w))));
  assert_int_equal(count_of(dot, " -> "), 4);
  assert_int_equal(count_of(dot, "penwidth"), 0);
  free(dot);
}

TEST(the_memory_limit_is_an_error_that_names_the_line_that_holds_most) {
  int hoarded = 0;
  gb_tensor *w = gb_param("w", gb_ones(GB_SHAPE(1 << 18))), *h = w;
  gb_set_memory_limit(32 << 20);
  while (h) h = AT(hoarded, gb_tanh(h));
  assert_true(gb_memory_held() <= 32 << 20);
  gb_set_memory_limit(0);
  assert_error(GB_ERR_OUT_OF_MEMORY, "the memory limit");
  assert_int_equal(site_line(0), hoarded);

  char *report = captured(NULL), *first = strstr(report, "made by\n");
  assert_true(strstr(first, "tanh() at") < strstr(first, "param() at"));
  free(report);
}

TEST(running_out_of_memory_in_backward_names_the_node) {
  int forward;
  gb_tensor *w = gb_param("w", gb_ones(GB_SHAPE(1 << 20)));
  gb_tensor *loss = gb_sum(AT(forward, gb_tanh(w)));
  gb_set_memory_limit(0);
  gb_set_memory_limit(gb_memory_held() + (1 << 20));
  gb_status status = gb_backward(loss);
  gb_set_memory_limit(0);
  assert_int_equal(status, GB_ERR_OUT_OF_MEMORY);
  assert_error(GB_ERR_OUT_OF_MEMORY, "[GradNode < TanhGradNode > error]");
  assert_int_equal(line_under(FORWARD_HEADING), forward);
  assert_false(gb_has_grad(w));
}

TEST(steps_without_a_scope_raise_no_warning_but_kept_losses_raise_one) {
  gb_tensor *w = gb_param("w", FLOATS(1)), *kept[300];
  for (int step = 0; step < 200; step++) assert_ok(gb_backward(gb_exp(w)));
  assert_int_equal(reports_seen, 0);
  for (int step = 0; step < 300; step++) assert_ok(gb_backward(kept[step] = gb_retain(gb_exp(w))));
  assert_int_equal(reports_seen, 1);
  assert_null(gb_last_error());
  for (int step = 0; step < 300; step++) gb_release(kept[step]);
}

RUN_CASES(CASE(a_harmless_mask_is_not_blamed_for_a_later_nan),
          CASE(the_source_of_an_operand_is_found_through_moves_and_scalings),
          CASE(a_nan_is_followed_through_a_long_chain_and_in_place_ops),
          CASE(a_value_that_stays_infinite_keeps_memory_flat),
          CASE(a_mask_times_zero_blames_the_product),
          CASE(a_run_that_diverges_under_the_users_own_update_names_that),
          CASE(a_value_computed_outside_the_loop_is_not_told_to_retain_the_graph),
          CASE(a_missing_gradient_says_why), CASE(the_accessors_give_what_the_json_has),
          CASE(a_drawing_of_ten_thousand_nodes_is_small_and_marks_the_way),
          CASE(a_healthy_graph_can_be_drawn),
          CASE(the_memory_limit_is_an_error_that_names_the_line_that_holds_most),
          CASE(running_out_of_memory_in_backward_names_the_node),
          CASE(steps_without_a_scope_raise_no_warning_but_kept_losses_raise_one))
