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

TEST(a_negative_base_is_blamed_only_where_it_is_the_cause) {
  const struct {
    float base, exponent;
    const char *reason;
  } cases[] = {{-1e30F, 2, "pow() overflows"},
               {-1e30F, 3, "pow() overflows"},
               {-2, 0.5F, "pow() is not defined for a negative base"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    gb_tensor *w = gb_param("w", FLOATS(cases[i].base));
    gb_tensor *exponents[] = {gb_scalar(cases[i].exponent), FLOATS(cases[i].exponent)};
    for (int j = 0; j < 2; j++) {
      gb_tensor *power = gb_pow(w, exponents[j]);
      assert_int_equal(gb_backward(gb_sum(gb_mul(power, power))), GB_ERR_NON_FINITE);
      assert_error(GB_ERR_NON_FINITE, cases[i].reason);
    }
  }
  gb_tensor *small = gb_param("small", FLOATS(-1e-30F));
  assert_int_equal(gb_backward(gb_sum(gb_pow(small, gb_scalar(-1)))), GB_ERR_NON_FINITE);
  assert_report_lacks("by the exponent");
  gb_backward(gb_sum(gb_pow(FLOATS(-2), gb_param("exponent", FLOATS(2)))));
  assert_error(GB_ERR_NON_FINITE, "has no derivative by the exponent at a negative base");
}

TEST(the_source_of_an_operand_is_found_through_moves_and_scalings) {
  int zero, divided;
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *divisor = AT(zero, gb_relu(FLOATS(-1, 1)));
  divisor =
      gb_cast(gb_neg(gb_mul(gb_scalar(3), gb_clone(gb_reshape(divisor, GB_SHAPE(1, 2))))), GB_F64);
  assert_int_equal(gb_backward(gb_sum(AT(divided, gb_div(w, divisor)))), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE, "div() divides by zero: 1 / 0 at [0, 0]");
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
  gb_error_site site = gb_error_nth_site(error, 0);
  assert_string_equal(site.role, "cause");
  assert_string_equal(site.op, "sqrt");
  assert_string_equal(site.place.function, __func__);
  assert_int_equal(site.place.line, rooted);
  assert_string_equal(gb_error_hint(error), "add a small epsilon under the root.");
  assert_non_null(strstr(gb_error_reason(error), "infinite derivative"));
  assert_int_equal(gb_error_nth_site(error, gb_error_site_count(error)).place.line, 0);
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
  assert_error(GB_ERR_OUT_OF_MEMORY, "2 tensors and 1 node was made by param() and other calls");

  char *report = captured(NULL), *first = strstr(report, "made by\n");
  assert_true(strstr(first, "tanh() at") < strstr(first, "param() and others at"));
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

static gb_tensor *row_softmax_loss(gb_tensor *x, gb_tensor *mask) {
  gb_tensor *scores = gb_mul(x, gb_param("w", FLOATS(1, 1)));
  return gb_sum(gb_softmax(gb_masked_fill(scores, mask, -INFINITY), 0));
}

TEST(bad_data_in_the_open_part_of_a_row_is_not_blamed_on_the_mask) {
  int loaded, masked;
  for (int open = 0; open < 2; open++) {
    gb_tensor *x = AT(loaded, FLOATS(open ? 1 : -INFINITY, open ? -INFINITY : 1));
    gb_backward(row_softmax_loss(x, gb_ne(INTEGERS(0, 1), gb_scalar(open))));
    assert_error(GB_ERR_NON_FINITE, "from_f32() was given -Inf");
    assert_error(GB_ERR_NON_FINITE, "The -Inf became NaN in softmax() at");
    assert_report_lacks("masked entirely");
    assert_int_equal(site_line(0), loaded);
  }
  gb_tensor *everything = AT(masked, gb_lt(INTEGERS(0, 1), gb_scalar(2)));
  gb_backward(row_softmax_loss(FLOATS(1, 2), everything));
  assert_error(GB_ERR_NON_FINITE, "masked entirely");
  assert_int_equal(site_line(0), masked);
}

static int inner_line, hooked_line, registered_line;

static gb_tensor *times(gb_tensor *grad, void *factor) {
  return AT(inner_line, gb_mul(grad, factor));
}

static gb_tensor *times_root(gb_tensor *grad, void *x) {
  return gb_mul(grad, AT(inner_line, gb_sqrt(x)));
}

static void run_hook(gb_tensor *(*hook)(gb_tensor *, void *), gb_tensor *user) {
  gb_tensor *h = AT(hooked_line, gb_tanh(gb_exp(gb_param("w", FLOATS(0, 0)))));
  AT(registered_line, gb_hook(h, hook, user));
  gb_backward(gb_sum(h));
}

TEST(a_gradient_given_to_a_hook_is_not_taken_for_the_forward_result) {
  run_hook(times, FLOATS(1, 2, 3));
  assert_error(GB_ERR_CALLBACK, "f32 [2], came from backward()");
  assert_int_equal(site_line(0), inner_line);
}

TEST(a_gradient_of_the_wrong_type_is_told_to_cast) {
  run_hook(times, DOUBLES(1, 2));
  assert_error(GB_ERR_BAD_GRADIENT, "gb_cast()");
  assert_report_lacks("broadcast");
}

TEST(a_nan_from_a_hook_names_the_hook_and_the_hooked_node) {
  run_hook(times_root, gb_param("x", FLOATS(1, -1)));
  assert_error(GB_ERR_NON_FINITE, "It was returned by the hook");
  assert_error(GB_ERR_NON_FINITE, "< TanhGradNode >");
  assert_int_equal(site_line(0), inner_line);
  assert_int_equal(site_line(2), registered_line);
  assert_int_equal(line_under(FORWARD_HEADING), hooked_line);
}

TEST(a_hook_that_only_passes_a_nan_on_is_not_named) {
  gb_tensor *h = gb_tanh(gb_param("w", FLOATS(0)));
  gb_hook(h, times, FLOATS(1));
  gb_backward(gb_sqrt(h));
  assert_error(GB_ERR_NON_FINITE, "< SqrtGradNode >");
  assert_report_lacks("returned by");
}

static gb_tensor *root_forward(gb_context *context, gb_list inputs) {
  gb_tensor *root = gb_sqrt(inputs.items[0]);
  gb_save(context, root);
  return root;
}

static gb_status root_backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  input_grads[0] = gb_div(grad, gb_mul(gb_saved(context, 0), gb_scalar(2)));
  return GB_OK;
}

static gb_status wide_backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)context;
  input_grads[0] = gb_cat(GB_LIST(grad, grad), 0);
  return GB_OK;
}

static gb_status refusing_backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  (void)context, (void)grad, (void)input_grads;
  return gb_fail("not today");
}

static int run_function(gb_function function, float input) {
  int applied;
  gb_tensor *x = gb_param("x", FLOATS(input));
  gb_backward(gb_exp(AT(applied, gb_apply(&function, GB_LIST(x), NULL))));
  return applied;
}

TEST(a_custom_function_that_saves_its_result_is_the_node_named) {
  for (int way = 0; way < 4; way++) { /* a NaN in forward, or an Inf in backward */
    gb_function root = {"root", root_forward, root_backward, .first_order_only = way / 2};
    int applied = run_function(root, way % 2 ? -1 : 0);
    assert_error(GB_ERR_NON_FINITE, "< RootGradNode >");
    assert_int_equal(line_under(FORWARD_HEADING), applied);
  }
}

TEST(a_failed_custom_backward_gives_its_name_and_where_it_was_applied) {
  int applied = run_function((gb_function){"root", root_forward, wide_backward}, 1);
  assert_error(GB_ERR_BAD_GRADIENT, "The custom function \"root\" was applied at");
  assert_int_equal(site_line(1), applied);
  run_function((gb_function){"root", root_forward, refusing_backward}, 1);
  assert_error(GB_ERR_CALLBACK, "function \"root\" failed: not today. No gradient was changed.");
}

TEST(a_scope_guard_ends_at_its_own_line) {
  gb_tensor *x;
  const int guarded = __LINE__ + 2;
  {
    GB_SCOPE_GUARD;
    x = FLOATS(1);
  }
  assert_null(gb_exp(x));
  assert_int_equal(site_line(1), guarded);
  assert_report_lacks("gradblame_sites.h");
}

static gb_status write_nan(void *data, size_t count, void *user) {
  (void)user;
  ((float *)data)[count - 1] = NAN;
  return GB_OK;
}

TEST(a_bad_initial_value_names_its_parameter_whatever_made_that) {
  gb_tensor *initial = FLOATS(0, 0);
  assert_ok(gb_write_memory(initial, write_nan, NULL));
  gb_params *params = gb_params_new("layer");
  gb_backward(gb_sum(gb_params_add(params, "b", initial)));
  assert_error(GB_ERR_NON_FINITE, "< GradNodeAccumulation >");
  assert_error(GB_ERR_NON_FINITE, "initial value of the parameter \"b\"");
  assert_error(GB_ERR_NON_FINITE, "write_memory() wrote NaN at [1]");
  gb_params_free(params);
}

static gb_tensor *drifting_block(gb_list inputs, void *runs) {
  return gb_softmax(gb_div(inputs.items[0], gb_scalar(++*(int *)runs)), 0);
}

TEST(a_recomputation_is_not_part_of_a_derivative) {
  int runs = 0;
  gb_backward(gb_max(gb_checkpoint(drifting_block, GB_LIST(gb_param("w", FLOATS(1, 2))), &runs)));
  assert_error(GB_ERR_RECOMPUTATION, "< DivGradNode >");
  assert_report_lacks("while differentiating");
}

TEST(a_diverging_run_shows_its_first_loss_once) {
  gb_tensor *w = gb_param("w", FLOATS(1));
  gb_optim *optim = gb_sgd(GB_LIST(w), 5e9);
  while (gb_backward(gb_mul(w, w)) == GB_OK) assert_ok(gb_optim_step(optim));
  assert_error(GB_ERR_NON_FINITE, "the loss began at 1; its last value was 1e+20.");
  gb_optim_free(optim);
}

TEST(a_derivative_by_plain_data_is_told_to_make_it_a_parameter) {
  gb_tensor *w = gb_param("w", FLOATS(1)), *data = gb_detach(gb_exp(w)), *y = gb_mul(w, data);
  assert_null(gb_derivative(y, data));
  assert_error(GB_ERR_NO_GRADIENT, "pass it through gb_param()");
  assert_null(gb_derivative(y, gb_param("too late", data)));
  assert_error(GB_ERR_NO_GRADIENT, "pass it through gb_param()");
}

TEST(small_things_read_as_sentences) {
  gb_index_select(FLOATS(1, 2), 0, INTEGERS(0, 7, 1));
  assert_error(GB_ERR_INDEX, "(1 of 3 is not)");
  assert_error(GB_ERR_INDEX, "The index 7 came from the data given to from_i64() at");
  gb_backward(gb_mul(gb_pow(gb_param("w", FLOATS(0)), gb_scalar(0.5)), FLOATS(0)));
  assert_error(GB_ERR_NON_FINITE, "0 * Inf");
}

TEST(a_drawing_has_one_box_for_each_call_and_labels_its_notes) {
  gb_tensor *h = gb_param("w", FLOATS(-1, -2));
  for (volatile int i = 0; i < 2; i++) h = gb_mean(h);
  gb_backward(gb_log(h));
  const char *dot = gb_error_dot(gb_last_error());
  assert_int_equal(count_of(dot, "MeanGradNode"), 2);
  assert_non_null(strstr(dot, "\"Cause: log()"));
  assert_non_null(strstr(dot, "\"Failure: the loss"));
}

RUN_CASES(CASE(a_harmless_mask_is_not_blamed_for_a_later_nan),
          CASE(a_negative_base_is_blamed_only_where_it_is_the_cause),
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
          CASE(steps_without_a_scope_raise_no_warning_but_kept_losses_raise_one),
          CASE(bad_data_in_the_open_part_of_a_row_is_not_blamed_on_the_mask),
          CASE(a_gradient_given_to_a_hook_is_not_taken_for_the_forward_result),
          CASE(a_gradient_of_the_wrong_type_is_told_to_cast),
          CASE(a_nan_from_a_hook_names_the_hook_and_the_hooked_node),
          CASE(a_hook_that_only_passes_a_nan_on_is_not_named),
          CASE(a_custom_function_that_saves_its_result_is_the_node_named),
          CASE(a_failed_custom_backward_gives_its_name_and_where_it_was_applied),
          CASE(a_scope_guard_ends_at_its_own_line),
          CASE(a_bad_initial_value_names_its_parameter_whatever_made_that),
          CASE(a_recomputation_is_not_part_of_a_derivative),
          CASE(a_diverging_run_shows_its_first_loss_once),
          CASE(a_derivative_by_plain_data_is_told_to_make_it_a_parameter),
          CASE(small_things_read_as_sentences),
          CASE(a_drawing_has_one_box_for_each_call_and_labels_its_notes))
