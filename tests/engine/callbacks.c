#include "support.h"

static int inner_line;

static gb_tensor *double_in_place(gb_tensor *grad, void *user) {
  (void)user;
  return gb_mul_(grad, gb_scalar(2));
}

TEST(a_hook_changes_only_its_own_gradient_until_it_is_removed) {
  gb_tensor *a = gb_param("a", FLOATS(1)), *b = gb_param("b", FLOATS(1));
  uint64_t id = gb_hook(a, double_in_place, NULL);
  assert_ok(gb_backward(gb_add(a, b)));
  assert_values(gb_grad(a), 2);
  assert_values(gb_grad(b), 1);
  assert_ok(gb_unhook(a, id));
  assert_ok(gb_backward(gb_add(a, b)));
  assert_values(gb_grad(a), 3);
  assert_int_equal(gb_unhook(a, id), GB_ERR_ARGUMENT);
}

typedef struct {
  gb_tensor *x;
  uint64_t id;
} Registration;

static gb_tensor *once(gb_tensor *grad, void *user) {
  const Registration *self = user;
  return gb_unhook(self->x, self->id) == GB_OK ? gb_neg(grad) : NULL;
}

TEST(a_hook_may_remove_itself) {
  Registration self = {gb_param("w", FLOATS(1))};
  self.id = gb_hook(self.x, once, &self);
  gb_hook(self.x, double_in_place, NULL);
  assert_ok(gb_backward(self.x));
  assert_values(gb_grad(self.x), -2);
  assert_ok(gb_backward(self.x));
  assert_values(gb_grad(self.x), 0);
}

static gb_tensor *broken_hook(gb_tensor *grad, void *user) {
  (void)user;
  return AT(inner_line, gb_add(grad, FLOATS(1, 2, 3)));
}

TEST(a_failing_hook_is_one_report_with_its_cause_and_its_registration) {
  int registered, forward;
  gb_tensor *h = AT(forward, gb_exp(gb_param("w", FLOATS(1, 2))));
  AT(registered, gb_hook(h, broken_hook, NULL));
  assert_int_equal(gb_backward(gb_sum(h)), GB_ERR_CALLBACK);
  assert_error(GB_ERR_CALLBACK, "[GradNode < ExpGradNode > error]");
  assert_int_equal(gb_error_kind(gb_error_cause(gb_last_error())), GB_ERR_SHAPE);
  assert_int_equal(line_under(FORWARD_HEADING), forward);
  assert_int_equal(site_line(0), inner_line);
  assert_true(site_line(1) == registered || site_line(2) == registered);
  assert_int_equal(reports_seen, 1);
}

/* exp(2x), which saves an intermediate value. */
static gb_tensor *exp2x_forward(gb_context *context, gb_list inputs) {
  gb_tensor *root = gb_exp(inputs.items[0]);
  return gb_save(context, root) == GB_OK ? gb_mul(root, root) : NULL;
}

static gb_status exp2x_backward(gb_context *context, gb_tensor *grad, gb_tensor **grads) {
  gb_tensor *root = gb_saved(context, 0);
  grads[0] = gb_mul(grad, gb_mul(gb_scalar(2), gb_mul(root, root)));
  return GB_OK;
}

static void count_free(void *user) { ++*(int *)user; }

static const gb_function exp2x = {"exp_twice", exp2x_forward, exp2x_backward};

TEST(a_custom_function_has_higher_derivatives) {
  gb_tensor *x = gb_param("x", DOUBLES(0.5));
  gb_tensor *slope = gb_derivative(gb_apply(&exp2x, GB_LIST(x), NULL), x);
  assert_values(slope, 2 * M_E);
  assert_values(gb_derivative(gb_derivative(slope, x), x), 8 * M_E);
  assert_false(gb_has_grad(x));
}

TEST(first_order_only_fails_just_when_a_second_derivative_is_needed) {
  int applied;
  gb_function function = exp2x;
  function.first_order_only = true;
  gb_tensor *x = gb_param("x", DOUBLES(0.5));
  gb_tensor *slope = gb_derivative(AT(applied, gb_apply(&function, GB_LIST(x), NULL)), x);
  assert_values(slope, 2 * M_E);
  assert_int_equal(gb_backward(gb_add(slope, x)), GB_ERR_NO_GRADIENT);
  assert_error(GB_ERR_NO_GRADIENT, "[GradNode < ExpTwiceGradNode > error]");
  assert_int_equal(site_line(0), applied);
}

TEST(user_data_is_freed_once_whatever_happens) {
  int freed = 0;
  gb_function function = exp2x;
  function.free_user = count_free;
  gb_scope scope = gb_scope_open();
  gb_apply(&function, GB_LIST(gb_param("x", FLOATS(1))), &freed);
  assert_int_equal(freed, 0);
  gb_apply(&function, GB_LIST(FLOATS(1)), &freed);
  gb_apply(&function, GB_LIST(NULL), &freed);
  assert_int_equal(freed, 2);
  gb_scope_close(scope);
  assert_int_equal(freed, 3);
}

static gb_tensor *save_input(gb_context *context, gb_list inputs) {
  return gb_save(context, inputs.items[0]) == GB_OK ? inputs.items[0] : NULL;
}

static gb_status wrong_shape(gb_context *context, gb_tensor *grad, gb_tensor **grads) {
  (void)context;
  grads[0] = AT(inner_line, gb_sum(grad));
  return GB_OK;
}

static gb_status ignores_grad(gb_context *context, gb_tensor *grad, gb_tensor **grads) {
  (void)context;
  grads[0] = gb_cast(gb_ones(gb_sizes(grad)), gb_dtype_of(grad));
  return GB_OK;
}

TEST(a_gradient_of_the_wrong_shape_names_both_shapes_and_both_lines) {
  int applied;
  gb_function function = {"bad", save_input, wrong_shape};
  gb_tensor *y = AT(applied, gb_apply(&function, GB_LIST(gb_param("w", FLOATS(1, 2))), NULL));
  assert_int_equal(gb_backward(gb_sum(y)), GB_ERR_BAD_GRADIENT);
  assert_error(GB_ERR_BAD_GRADIENT, "a gradient of f32 [] for a tensor of f32 [2]");
  assert_int_equal(site_line(0), inner_line);
  assert_int_equal(line_under(FORWARD_HEADING), applied);
}

TEST(a_custom_function_has_its_saved_values_checked) {
  gb_tensor *w = gb_param("w", FLOATS(1, 2));
  gb_tensor *y = gb_apply(&(gb_function){"same", save_input, ignores_grad}, GB_LIST(w), NULL);
  gb_fill_(gb_detach(w), 0);
  assert_int_equal(gb_backward(gb_sum(y)), GB_ERR_SAVED_VALUE_CHANGED);
}

static gb_tensor *model(gb_list inputs, void *faulty) {
  gb_tensor *h = gb_apply(&exp2x, GB_LIST(gb_tanh(gb_mul(inputs.items[0], inputs.items[1]))), NULL);
  gb_function identity = {"lazy", save_input, ignores_grad};
  if (faulty) h = AT(inner_line, gb_apply(&identity, GB_LIST(h), NULL));
  return gb_mul(gb_apply(&exp2x, GB_LIST(gb_tanh(h)), NULL), gb_rand(gb_sizes(h)));
}

TEST(gradcheck_passes_a_right_model_and_names_the_wrong_node) {
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(300))), *x = gb_randn(GB_SHAPE(300));
  assert_ok(gb_gradcheck(model, GB_LIST(w, x), NULL));
  assert_int_equal(gb_gradcheck(model, GB_LIST(w, x), "faulty"), GB_ERR_BAD_GRADIENT);
  assert_error(GB_ERR_BAD_GRADIENT, "[GradNode < LazyGradNode > error]");
  assert_int_equal(site_line(0), inner_line);
  assert_false(gb_has_grad(w));
}

TEST(several_derivatives_come_from_one_pass) {
  gb_tensor *a = gb_param("a", FLOATS(2)), *b = gb_param("b", FLOATS(3)), *out[3];
  gb_tensor *product = gb_mul(a, b), *y = gb_mul(product, a);
  assert_ok(gb_derivatives(y, GB_LIST(a, product, b), out));
  assert_values(out[0], 12);
  assert_values(out[1], 2);
  assert_values(out[2], 4);
  assert_null(gb_derivative(gb_exp(a), b));
  assert_error(GB_ERR_NO_GRADIENT, "does not depend on the input");
}

TEST(a_derivative_that_is_also_passed_on_keeps_its_own_values) {
  gb_tensor *a = gb_param("a", FLOATS(2, 3)), *out[2];
  gb_tensor *middle = gb_mul(a, FLOATS(5, 7)), *y = gb_sum(gb_mul(middle, FLOATS(10, 100)));
  GB_NO_GRAD_GUARD;
  assert_ok(gb_derivatives(y, GB_LIST(middle, a), out));
  assert_values(out[0], 10, 100);
  assert_values(out[1], 50, 700);
}

typedef struct {
  gb_tensor *weight;
  int runs;
  bool drifts;
} Layer;

static gb_tensor *layer(gb_list inputs, void *user) {
  Layer *self = user;
  self->runs++;
  gb_tensor *h =
      gb_relu_(gb_mul(gb_tanh(gb_mul(inputs.items[0], self->weight)), gb_rand(GB_SHAPE(3))));
  gb_tensor *scale = AT(inner_line, gb_scalar(self->drifts ? self->runs : 1));
  return gb_apply(&exp2x, GB_LIST(gb_mul(h, scale)), NULL);
}

static gb_tensor *nested_layer(gb_list inputs, void *user) {
  return gb_checkpoint(layer, GB_LIST(gb_exp(inputs.items[0])), user);
}

static gb_tensor *penalised_gradient(bool checkpointed, Layer *self) {
  gb_seed(5);
  gb_tensor *x = FLOATS(0.5F, 1, 2);
  gb_tensor *y = checkpointed ? gb_checkpoint(nested_layer,
                                              GB_LIST(gb_checkpoint(layer, GB_LIST(x), self)), self)
                              : layer(GB_LIST(gb_exp(layer(GB_LIST(x), self))), self);
  gb_tensor *slope = gb_derivative(gb_sum(y), self->weight);
  gb_zero_grad(self->weight);
  assert_ok(gb_backward(gb_sum(gb_mul(slope, slope))));
  return gb_add(gb_grad(self->weight), gb_rand(GB_SHAPE(3)));
}

TEST(a_checkpoint_changes_neither_gradients_nor_random_numbers) {
  Layer self = {gb_param("w", FLOATS(0.1F, 0.2F, 0.3F))};
  gb_tensor *plain = penalised_gradient(false, &self);
  assert_int_equal(self.runs, 2);
  assert_close(penalised_gradient(true, &self), plain, 0);
  assert_true(self.runs >= 6);
}

TEST(a_recomputation_that_differs_names_the_values_that_did) {
  Layer self = {gb_param("w", FLOATS(0.1F, 0.2F, 0.3F)), .drifts = true};
  gb_tensor *y = gb_checkpoint(layer, GB_LIST(FLOATS(1, 2, 3)), &self);
  assert_int_equal(gb_backward(gb_sum(y)), GB_ERR_RECOMPUTATION);
  assert_error(GB_ERR_RECOMPUTATION, "mul() was given other values");
  assert_int_equal(site_line(0), inner_line);
  assert_false(gb_has_grad(self.weight));
}

static gb_status count_up(void *data, size_t count, void *user) {
  (void)user;
  for (size_t i = 0; i < count; i++) ((float *)data)[i] = (float)i;
  return GB_OK;
}

static gb_status read_last(const void *data, size_t count, void *last) {
  *(float *)last = ((const float *)data)[count - 2];
  return GB_OK;
}

TEST(a_direct_write_is_seen_by_the_version_check) {
  int written;
  gb_tensor *x = gb_zeros(GB_SHAPE(2, 2)), *w = gb_param("w", FLOATS(1));
  gb_tensor *loss = gb_sum(gb_mul(x, w));
  assert_ok(AT(written, gb_write_memory(gb_transpose(x, 0, 1), count_up, NULL)));
  assert_values(x, 0, 2, 1, 3);
  float value;
  assert_ok(gb_read_memory(x, read_last, &value));
  assert_true(value == 1);
  assert_int_equal(gb_backward(loss), GB_ERR_SAVED_VALUE_CHANGED);
  assert_int_equal(site_line(0), written);
  assert_int_equal(gb_write_memory(w, count_up, NULL), GB_ERR_IN_PLACE);
}

RUN_CASES(CASE(a_hook_changes_only_its_own_gradient_until_it_is_removed),
          CASE(a_hook_may_remove_itself),
          CASE(a_failing_hook_is_one_report_with_its_cause_and_its_registration),
          CASE(a_custom_function_has_higher_derivatives),
          CASE(first_order_only_fails_just_when_a_second_derivative_is_needed),
          CASE(user_data_is_freed_once_whatever_happens),
          CASE(a_gradient_of_the_wrong_shape_names_both_shapes_and_both_lines),
          CASE(a_custom_function_has_its_saved_values_checked),
          CASE(gradcheck_passes_a_right_model_and_names_the_wrong_node),
          CASE(several_derivatives_come_from_one_pass),
          CASE(a_derivative_that_is_also_passed_on_keeps_its_own_values),
          CASE(a_checkpoint_changes_neither_gradients_nor_random_numbers),
          CASE(a_recomputation_that_differs_names_the_values_that_did),
          CASE(a_direct_write_is_seen_by_the_version_check))
