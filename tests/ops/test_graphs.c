/* Random programs of views and in-place ops give the values of a plain-array model, and either its
 * finite-difference derivatives or a version error. */
#include "graph_model.h"
#include "support.h"

#include <stdlib.h>

enum { PROGRAMS = 4000 };

static unsigned short state[3];
static int below(int64_t limit) { return (int)(nrand48(state) % limit); }
static double signed_unit(void) { return (below(2) ? 1 : -1) * (0.5 + erand48(state)); }

/* ---- Running a program in the library ---- */

/* The last input is a base with gaps between its elements, in column-major order. */
static void make_inputs(const Program *program, bool with_params, gb_tensor **values) {
  for (int i = 0; i < INPUTS; i++) {
    values[i] = gb_from_f64(program->inputs[i], GB_SHAPE(3, 3));
    if (with_params && i < PARAMS) values[i] = gb_param("p", values[i]);
  }
  gb_tensor *wide = gb_cast(gb_zeros(GB_SHAPE(3, 7)), GB_F64);
  gb_tensor *gapped = gb_transpose(gb_slice_step(wide, 1, 1, 7, 2), 0, 1);
  values[INPUTS - 1] = gb_detach(gb_copy_(gapped, values[INPUTS - 1]));
}

static gb_tensor *perform(const Step *step, gb_tensor *const *values) {
  static gb_tensor *(*const unary[KINDS])(gb_tensor *) = {
      [CLONE] = gb_clone, [TANH] = gb_tanh, [RELU_] = gb_relu_};
  static gb_tensor *(*const binary[KINDS])(gb_tensor *, gb_tensor *) = {
      [ADD] = gb_add,   [MUL] = gb_mul,   [ADD_] = gb_add_,  [SUB_] = gb_sub_,
      [MUL_] = gb_mul_, [DIV_] = gb_div_, [COPY_] = gb_copy_};
  gb_tensor *x = values[step->x];
  switch (step->kind) {
  case RESHAPE:
    return gb_reshape(x, step->shape);
  case TRANSPOSE:
    return gb_transpose(x, step->dim, step->other_dim);
  case PERMUTE:
    return gb_permute(x, step->order);
  case SLICE:
    return gb_slice_step(x, step->dim, step->start,
                         step->start + step->shape.dim[step->dim] * step->stride, step->stride);
  case SELECT:
    return gb_select(x, step->dim, step->start);
  case EXPAND:
    return gb_expand(x, step->shape);
  case FILL_:
    return gb_fill_(x, 1.5);
  default:
    return unary[step->kind] ? unary[step->kind](x) : binary[step->kind](x, values[step->y]);
  }
}

/* Checks the refusals and the final values against the model, and returns the loss. */
static gb_tensor *run_program(const Program *program, const Model *model, gb_tensor **values) {
  make_inputs(program, true, values);
  for (int s = 0; s < program->count; s++) {
    gb_clear_error();
    gb_tensor *result = perform(&program->steps[s], values);
    assert_error(model->values[INPUTS + s].refused ? GB_ERR_IN_PLACE : GB_OK, "");
    values[INPUTS + s] = result ? result : values[program->steps[s].x];
  }
  gb_tensor *loss = gb_scalar(0);
  for (int v = 0; v < INPUTS + program->count; v++) {
    const Value *value = &model->values[v];
    double expected[MAX_ELEMENTS];
    for (int i = 0; i < value->count; i++) expected[i] = model->memory[value->cells[i]];
    assert_close(values[v], gb_from_f64(expected, value->shape), 1e-12);
    if (program->in_loss[v])
      loss =
          gb_add(loss, gb_sum(gb_mul(values[v], gb_from_f64(program->weights[v], value->shape))));
  }
  return loss;
}

/* ---- Making programs ---- */

static bool broadcast(gb_shape a, gb_shape b, gb_shape *result) {
  *result = a.rank >= b.rank ? a : b;
  gb_shape shorter = a.rank >= b.rank ? b : a;
  for (int d = 0; d < shorter.rank; d++) {
    int64_t *size = &result->dim[d + result->rank - shorter.rank];
    if (*size == 1) *size = shorter.dim[d];
    if (*size != shorter.dim[d] && shorter.dim[d] != 1) return false;
  }
  return true;
}

static gb_shape random_factors(int count) {
  gb_shape shape = {1 + below(MAX_VIEW_RANK)};
  for (int d = 0; d < shape.rank; count /= (int)shape.dim[d++]) do
      shape.dim[d] = d == shape.rank - 1 ? count : 1 + below(count);
    while (count % shape.dim[d]);
  return shape;
}

static void choose_order(Step *step, gb_shape from) {
  step->order = (gb_shape){from.rank, {0, 1, 2, 3}};
  for (int swaps = step->kind == PERMUTE ? 3 : 1; swaps > 0; swaps--) {
    step->dim = below(from.rank), step->other_dim = below(from.rank);
    int64_t held = step->order.dim[step->dim];
    step->order.dim[step->dim] = step->order.dim[step->other_dim];
    step->order.dim[step->other_dim] = held;
  }
  for (int d = 0; d < from.rank; d++) step->shape.dim[d] = from.dim[step->order.dim[d]];
}

static void choose_part(Step *step, gb_shape from) {
  int dim = step->dim = below(from.rank);
  step->start = below(from.dim[dim]);
  step->stride = 1 + below(2);
  int64_t most = (from.dim[dim] - step->start - 1) / step->stride + 1;
  step->shape.dim[dim] = most - (most > 1 && below(2));
  if (step->kind == SLICE) return;
  step->shape.rank--;
  for (int d = dim; d < step->shape.rank; d++) step->shape.dim[d] = from.dim[d + 1];
}

/* False if the step that it drew does not fit its operands. */
static bool draw_step(Step *step, const Model *model, int value_count) {
  *step = (Step){(Kind)below(KINDS), below(value_count), below(value_count)};
  if (below(2)) step->x = value_count - 1;
  gb_shape from = step->shape = model->values[step->x].shape;
  if (step->kind == RESHAPE) {
    step->shape = random_factors(count_of(from));
  } else if (step->kind == EXPAND) {
    if (!broadcast(from, random_factors(2 + below(8)), &step->shape)) return false;
  } else if (step->kind < EXPAND) {
    if (from.rank == 0) return false;
    (step->kind <= PERMUTE ? choose_order : choose_part)(step, from);
  } else if (step->kind >= ADD && step->kind <= COPY_) {
    if (!broadcast(from, model->values[step->y].shape, &step->shape)) return false;
    if (step->kind >= ADD_ &&
        (step->shape.rank != from.rank || count_of(step->shape) != count_of(from)))
      return false;
  } else {
    step->y = step->x;
  }
  return count_of(step->shape) <= MAX_ELEMENTS;
}

static gb_tensor *first_element(gb_tensor *x) {
  while (gb_rank(x) > 0) x = gb_select(x, 0, 0);
  return x;
}

/* Whether a reshape copies depends on strides, which the library is free to choose. */
static bool shares_memory(gb_tensor *x, gb_tensor *reshaped) {
  double held = gb_item(first_element(x));
  gb_fill_(first_element(x), 99);
  bool shared = gb_item(first_element(reshaped)) == 99;
  gb_fill_(first_element(x), held);
  return shared;
}

static void make_program(Program *program, int number) {
  GB_SCOPE_GUARD;
  state[0] = 1, state[1] = (unsigned short)number, state[2] = (unsigned short)(number * 7919);
  for (int i = 0; i < INPUTS * INPUT_ELEMENTS; i++)
    program->inputs[i / INPUT_ELEMENTS][i % INPUT_ELEMENTS] = signed_unit();
  for (int v = 0; v < MAX_VALUES; v++) {
    program->in_loss[v] = v < PARAMS || below(2);
    for (int i = 0; i < MAX_ELEMENTS; i++) program->weights[v][i] = signed_unit();
  }
  static Model model;
  gb_tensor *values[MAX_VALUES];
  make_inputs(program, false, values);
  program->count = 0;
  model_start(&model, program);
  for (int s = 0, length = 4 + below(MAX_STEPS - 3); s < length; program->count = s) {
    Step *step = &program->steps[s];
    if (!draw_step(step, &model, INPUTS + s)) continue;
    model_step(&model, program, s);
    bool refused = model.values[INPUTS + s].refused;
    if (!model.ill_conditioned && (!refused || below(8) == 0)) {
      values[INPUTS + s] = refused ? values[step->x] : perform(step, values);
      step->copies = step->kind == RESHAPE && !shares_memory(values[step->x], values[INPUTS + s]);
      program->count = ++s;
    }
    model_loss(&model, program);
  }
}

/* ---- Derivatives ---- */

typedef struct {
  double of[PARAMS][INPUT_ELEMENTS];
} Direction;

static Direction random_direction(void) {
  Direction direction;
  for (int p = 0; p < PARAMS; p++)
    for (int i = 0; i < INPUT_ELEMENTS; i++) direction.of[p][i] = signed_unit();
  return direction;
}

/* The model's derivative along each of the directions in turn, by nested central differences. */
static double difference(const Program *program, const Direction *directions, int order,
                         double step) {
  static Model model;
  if (order == 0) return model_loss(&model, program);
  double slope = 0;
  for (int sign = -1; sign <= 1; sign += 2) {
    Program moved = *program;
    for (int p = 0; p < PARAMS; p++)
      for (int i = 0; i < INPUT_ELEMENTS; i++)
        moved.inputs[p][i] += sign * step * directions->of[p][i];
    slope += sign * difference(&moved, directions + 1, order - 1, step) / (2 * step);
  }
  return slope;
}

static gb_tensor *along(gb_tensor *gradient, const double *direction) {
  return gb_sum(gb_mul(gradient, gb_from_f64(direction, GB_SHAPE(3, 3))));
}

/* False after a version error. */
static bool check_program(const Program *program, int number, int order) {
  GB_SCOPE_GUARD;
  static Model model;
  model_loss(&model, program);
  gb_tensor *values[MAX_VALUES], *y = run_program(program, &model, values);
  Direction directions[] = {random_direction(), random_direction()};
  double expected = difference(program, directions, order, order == 1 ? 1e-6 : 2e-5), actual = 0;
  if (order == 2) { /* adding the loss itself keeps a graph where the gradient is constant */
    gb_tensor *loss = y;
    for (int p = 0; p < PARAMS; p++)
      y = gb_add(y, along(gb_derivative(loss, values[p]), directions[1].of[p]));
    expected += difference(program, directions, 1, 1e-6);
  }
  if (gb_backward(y) != GB_OK) {
    assert_error(GB_ERR_SAVED_VALUE_CHANGED, "");
    assert_false(gb_has_grad(values[0]) || gb_has_grad(values[1]));
    return false;
  }
  for (int p = 0; p < PARAMS; p++)
    actual += gb_item(along(gb_grad(values[p]), directions[0].of[p]));
  if (!(fabs(actual - expected) <= (order == 1 ? 1e-6 : 1e-3) * (1 + fabs(expected))))
    fail_msg("program %d has the derivative %.9g, not %.9g", number, actual, expected);
  return true;
}

static void check_programs(int order) {
  static Program program;
  int differentiated = 0;
  for (int number = 0; number < PROGRAMS; number++) {
    make_program(&program, number);
    differentiated += check_program(&program, number, order);
  }
  print_message("%d of %d programs had a derivative\n", differentiated, PROGRAMS);
  assert_in_range(differentiated, PROGRAMS / 3, PROGRAMS - PROGRAMS / 20);
}

TEST(gradients_are_right_or_refused) { check_programs(1); }
TEST(second_derivatives_are_right_or_refused) { check_programs(2); }

RUN_CASES(CASE(gradients_are_right_or_refused), CASE(second_derivatives_are_right_or_refused))
