/* The original stack survives wrapping, and long stacks stay short. */
#include "report.h"

static int inner_line;

static gb_tensor *bad_hook(gb_tensor *grad, void *user) {
  (void)user;
  return AT(inner_line, gb_reshape(grad, GB_SHAPE(7)));
}

static void fail_in_hook(gb_tensor *(*hook)(gb_tensor *, void *)) {
  int made, hooked;
  gb_tensor *w = AT(made, gb_param("w", FLOATS(1)));
  AT(hooked, gb_hook(w, hook, NULL));
  assert_int_equal(gb_backward(gb_sum(w)), GB_ERR_CALLBACK);
  assert_shows("The hook was registered at %s:%d.", __FILE__, hooked);
  assert_shows("[GradNode < GradNodeAccumulation > error]");
  assert_int_equal(times_in_report("In user code:"), 1);
  assert_int_equal(times_in_report(FORWARD_HEADING), 1);
  assert_shows("line %d, in fail_in_hook", made);
}

TEST(a_failed_hook_leads_with_the_inner_call_and_hides_the_library) {
  fail_in_hook(bad_hook);
  const char *text = gb_error_text(gb_last_error());
  assert_true(strstr(text, "In user code:") < strstr(text, FORWARD_HEADING));
  assert_int_equal(line_under("In user code:"), inner_line);
  assert_int_equal(times_in_report("cannot become"), 1);
  assert_shows("ShapeError");
  assert_shows("GRADBLAME_VERBOSE=1");
  assert_report_lacks("gb_backward_at");
  gb_set_verbose(true);
  fail_in_hook(bad_hook);
  assert_shows("in gb_backward_at");
  assert_report_lacks("GRADBLAME_VERBOSE=1");
}

static gb_tensor *nested_pass(gb_tensor *grad, void *user) {
  (void)user;
  return gb_backward(AT(inner_line, gb_sqrt(zero_param()))) == GB_OK ? grad : NULL;
}

TEST(a_nested_pass_keeps_its_node_and_names_the_one_that_ran_it) {
  fail_in_hook(nested_pass);
  assert_int_equal(line_under(FORWARD_HEADING), inner_line);
  assert_shows("[GradNode < SqrtGradNode > error]\n  Made while differentiating the node that par");
  assert_int_equal(times_in_report("The 0 came from"), 1);
}

TEST(added_context_shows_both_lines_and_the_inner_message) {
  int outer;
  AT(inner_line, gb_zeros(GB_SHAPE(-1)));
  AT(outer, gb_fail("in layer 3"));
  assert_shows("in layer 3\nCaused by ShapeError: zeros()");
  assert_int_equal(line_under("In user code:"), inner_line);
  assert_shows("The error was passed on at %s:%d.", __FILE__, outer);
}

static gb_tensor *fails_when_rerun(gb_list inputs, void *runs) {
  return ++*(int *)runs == 1 ? gb_exp(inputs.items[0]) : bad_hook(inputs.items[0], NULL);
}

TEST(a_failed_recomputation_keeps_its_line) {
  int runs = 0, line;
  gb_backward(AT(line, gb_checkpoint(fails_when_rerun, GB_LIST(zero_param()), &runs)));
  assert_int_equal(line_under("In user code:"), inner_line);
  assert_shows("The block was checkpointed at %s:%d.", __FILE__, line);
}

TEST(a_derivative_of_any_order_leads_back_to_the_forward_line) {
  int forward, first, second;
  gb_tensor *w = gb_param("w", FLOATS(1e-15F));
  gb_tensor *y = AT(forward, gb_log(w));
  gb_tensor *slope = AT(first, gb_derivative(y, w));
  gb_tensor *curve = AT(second, gb_derivative(slope, w));
  assert_int_equal(gb_backward(curve), GB_ERR_NON_FINITE);
  assert_int_equal(line_under(FORWARD_HEADING), second);
  assert_int_equal(line_under("the node that derivative() made at:"), first);
  assert_int_equal(line_under("the node that log() made at:"), forward);
  assert_in_json("\"induced_by\": [{\"op\": \"derivative\"");
}

static gb_tensor *root_of_gradient(gb_tensor *grad, void *w) {
  return gb_mul(grad, AT(inner_line, gb_sqrt(w)));
}

TEST(a_node_made_by_a_hook_has_its_inducer) {
  int forward;
  gb_tensor *w = zero_param(), *y = AT(forward, gb_exp(w));
  gb_hook(y, root_of_gradient, w);
  assert_int_equal(gb_backward(gb_derivative(y, w)), GB_ERR_NON_FINITE);
  assert_int_equal(line_under(FORWARD_HEADING), inner_line);
  assert_int_equal(line_under("the node that exp() made at:"), forward);
}

static gb_tensor *odd(int depth);
static gb_tensor *even(int depth) { return depth ? odd(depth - 1) : gb_zeros(GB_SHAPE(-1)); }
static gb_tensor *odd(int depth) { return even(depth - 1); }

TEST(recursion_is_folded_and_a_cut_is_stated) {
  even(40);
  assert_shows("[the 2 frames above repeat 19 more times]");
  assert_report_lacks("not recorded");
  even(4000);
  assert_shows("[frames beyond the innermost 128 were not recorded]");
  assert_in_range(times_in_report("\n"), 8, 24);
}

RUN_CASES(CASE(a_failed_hook_leads_with_the_inner_call_and_hides_the_library),
          CASE(a_nested_pass_keeps_its_node_and_names_the_one_that_ran_it),
          CASE(added_context_shows_both_lines_and_the_inner_message),
          CASE(a_failed_recomputation_keeps_its_line),
          CASE(a_derivative_of_any_order_leads_back_to_the_forward_line),
          CASE(a_node_made_by_a_hook_has_its_inducer),
          CASE(recursion_is_folded_and_a_cut_is_stated))
