#include "support.h"

TEST(gradients_add_up_over_paths_and_passes) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  for (int pass = 0; pass < 2; pass++) assert_ok(gb_backward(gb_sum(gb_add(gb_mul(w, w), w))));
  assert_values(gb_grad(w), 6, 10);
  gb_zero_grad(w);
  assert_false(gb_has_grad(w));
}

TEST(stored_gradients_share_no_memory_with_each_other_or_the_seed) {
  gb_tensor *a = gb_param("a", FLOATS(1, 2)), *b = gb_param("b", FLOATS(3, 4));
  gb_tensor *seed = FLOATS(5, 7);
  assert_ok(gb_backward_from(gb_add(a, b), seed, (gb_backward_options){0}));
  gb_mul_(gb_grad(a), gb_scalar(2));
  assert_values(gb_grad(a), 10, 14);
  assert_values(gb_grad(b), 5, 7);
  assert_values(seed, 5, 7);
}

TEST(a_loss_needs_one_element_and_a_seed_the_right_shape) {
  gb_tensor *y = gb_exp(gb_param("w", FLOATS(1, 2)));
  assert_int_equal(gb_backward(y), GB_ERR_SHAPE);
  assert_int_equal(gb_backward_from(y, FLOATS(1), (gb_backward_options){0}), GB_ERR_SHAPE);
  assert_ok(gb_backward(gb_sum(y)));
}

TEST(a_spent_graph_names_its_node_and_the_pass_that_freed_it) {
  int forward, freed;
  gb_tensor *w = gb_param("w", FLOATS(3));
  gb_tensor *loss = gb_sum(AT(forward, gb_mul(w, w)));
  assert_ok(gb_backward_with(loss, (gb_backward_options){.retain_graph = true}));
  assert_ok(AT(freed, gb_backward(loss)));
  assert_int_equal(gb_backward(loss), GB_ERR_GRAPH_FREED);
  assert_error(GB_ERR_GRAPH_FREED, "[GradNode < MulGradNode > error]");
  assert_int_equal(line_under(FORWARD_HEADING), forward);
  assert_int_equal(site_line(0), freed);
  assert_values(gb_grad(w), 12);
}

TEST(each_level_shows_its_own_part_of_the_report) {
  for (int level = 0; level <= 3; level++) {
    int forward;
    gb_set_call_stack_level(level);
    gb_tensor *h = AT(forward, gb_tanh(gb_param("w", FLOATS(1, 2))));
    gb_add_(h, gb_scalar(1));
    assert_int_equal(gb_backward(gb_sum(h)), GB_ERR_SAVED_VALUE_CHANGED);
    assert_error(GB_ERR_SAVED_VALUE_CHANGED, "[GradNode < TanhGradNode > error]");
    const char *text = gb_error_text(gb_last_error());
    assert_int_equal(strstr(text, "In user code:") != NULL, level >= 1);
    assert_int_equal(strstr(text, "gradblame/autograd/") != NULL, level >= 2);
    assert_int_equal(strstr(text, "Forward Traceback") != NULL, level == 3);
    assert_int_equal(strstr(text, "GRADBLAME_CALL_STACK_LEVEL=3") != NULL, level < 3);
    assert_int_equal(line_under(FORWARD_HEADING), level == 3 ? forward : 0);
  }
}

TEST(a_failed_pass_changes_no_stored_gradient) {
  int root;
  gb_tensor *good = gb_param("good", FLOATS(1)), *bad = gb_param("bad", FLOATS(0));
  gb_tensor *unseen = gb_param("unseen", FLOATS(1));
  assert_ok(gb_backward(gb_add(good, bad)));
  gb_tensor *loss = gb_add(gb_add(good, AT(root, gb_sqrt(bad))), unseen);
  assert_int_equal(gb_backward(loss), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE,
               "the gradient of \"bad\" [1] has 1 Inf. No gradient was changed.");
  assert_error(GB_ERR_NON_FINITE, "[GradNode < SqrtGradNode > error]");
  assert_int_equal(line_under(FORWARD_HEADING), root);
  assert_values(gb_grad(good), 1);
  assert_values(gb_grad(bad), 1);
  assert_false(gb_has_grad(unseen));
}

TEST(an_overflow_in_the_sum_with_the_old_gradient_is_refused) {
  int made;
  gb_tensor *w = AT(made, gb_param("w", FLOATS(1)));
  assert_ok(gb_backward(gb_mul(w, FLOATS(3e38F))));
  assert_int_equal(gb_backward(gb_mul(w, FLOATS(3e38F))), GB_ERR_NON_FINITE);
  assert_error(GB_ERR_NON_FINITE, "[GradNode < GradNodeAccumulation > error]");
  assert_int_equal(line_under(FORWARD_HEADING), made);
  assert_values(gb_grad(w), 3e38);
}

TEST(a_nan_that_is_discarded_is_no_error) {
  gb_tensor *w = gb_param("w", FLOATS(4, -1));
  assert_ok(gb_backward(gb_sum(gb_sqrt(gb_relu(w)))));
  assert_values(gb_grad(w), 0.25, 0);
}

TEST(with_checks_off_a_nan_is_stored) {
  gb_set_check_nan_inf(false);
  gb_tensor *w = gb_param("w", FLOATS(-1));
  assert_ok(gb_backward(gb_sqrt(w)));
  assert_values(gb_grad(w), NAN);
}

TEST(slices_and_products_accumulate_in_place_to_the_right_values) {
  gb_tensor *w = gb_param("w", gb_reshape(FLOATS(1, 2, 3, 4), GB_SHAPE(2, 2)));
  gb_tensor *loss = gb_scalar(0);
  for (int i = 0; i < 4; i++) {
    loss = gb_add(loss, gb_sum(gb_select(w, i % 2, i / 2)));
    loss = gb_add(loss, gb_sum(gb_linear(gb_reshape(FLOATS(1, 10), GB_SHAPE(1, 2)), w, GB_NONE)));
  }
  assert_ok(gb_backward(loss));
  assert_values(gb_grad(w), 6, 42, 6, 42);
}

RUN_CASES(CASE(gradients_add_up_over_paths_and_passes),
          CASE(stored_gradients_share_no_memory_with_each_other_or_the_seed),
          CASE(a_loss_needs_one_element_and_a_seed_the_right_shape),
          CASE(a_spent_graph_names_its_node_and_the_pass_that_freed_it),
          CASE(each_level_shows_its_own_part_of_the_report),
          CASE(a_failed_pass_changes_no_stored_gradient),
          CASE(an_overflow_in_the_sum_with_the_old_gradient_is_refused),
          CASE(a_nan_that_is_discarded_is_no_error), CASE(with_checks_off_a_nan_is_stored),
          CASE(slices_and_products_accumulate_in_place_to_the_right_values))
