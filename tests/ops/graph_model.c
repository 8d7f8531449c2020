#include "graph_model.h"

#include <math.h>
#include <string.h>

int count_of(gb_shape shape) {
  int64_t count = 1;
  for (int d = 0; d < shape.rank; d++) count *= shape.dim[d];
  return (int)count;
}

static void unravel(gb_shape shape, int64_t position, int64_t *index) {
  for (int d = shape.rank; d-- > 0; position /= shape.dim[d]) index[d] = position % shape.dim[d];
}

/* The cell at an index of `rank` dimensions, to which x broadcasts. */
static int cell_at(const Value *x, const int64_t *index, int rank) {
  int64_t position = 0;
  for (int d = 0; d < x->shape.rank; d++)
    position = position * x->shape.dim[d] + index[d + rank - x->shape.rank] % x->shape.dim[d];
  return x->cells[position];
}

static int viewed_cell(const Value *x, const Step *step, int position) {
  if (step->kind == RESHAPE) return x->cells[position];
  int64_t index[GB_MAX_RANK] = {0}, source[GB_MAX_RANK] = {0};
  unravel(step->shape, position, index);
  if (step->kind == EXPAND) return cell_at(x, index, step->shape.rank);
  for (int d = 0; d < x->shape.rank; d++)
    if (step->kind == SLICE)
      source[d] = d == step->dim ? step->start + index[d] * step->stride : index[d];
    else if (step->kind == SELECT)
      source[d] = d == step->dim ? step->start : index[d - (d > step->dim)];
    else
      source[step->order.dim[d]] = index[d];
  return cell_at(x, source, x->shape.rank);
}

static double computed(Model *model, const Step *step, int position) {
  int64_t index[GB_MAX_RANK] = {0};
  unravel(step->shape, position, index);
  const Value *first = &model->values[step->x];
  if (step->kind == RESHAPE) return model->memory[first->cells[position]];
  double x = model->memory[cell_at(first, index, step->shape.rank)];
  double y = model->memory[cell_at(&model->values[step->y], index, step->shape.rank)];
  switch (step->kind) {
  case TANH:
    return tanh(x);
  case ADD:
  case ADD_:
    return x + y;
  case SUB_:
    return x - y;
  case MUL:
  case MUL_:
    return x * y;
  case DIV_:
    model->ill_conditioned |= fabs(y) < 0.3;
    return x / y;
  case COPY_:
    return y;
  case RELU_:
    model->ill_conditioned |= x != 0 && fabs(x) < 0.05;
    return fmax(x, 0);
  case FILL_:
    return 1.5;
  default:
    return x;
  }
}

static bool is_writable(const Value *x) {
  for (int i = 0; i < x->count; i++) {
    if (x->cells[i] < PARAMS * INPUT_ELEMENTS) return false;
    for (int j = 0; j < i; j++)
      if (x->cells[i] == x->cells[j]) return false;
  }
  return true;
}

static void allocate(Model *model, Value *value, gb_shape shape) {
  *value = (Value){shape, count_of(shape)};
  for (int i = 0; i < value->count; i++) value->cells[i] = model->used++;
}

void model_start(Model *model, const Program *program) {
  model->used = 0;
  model->ill_conditioned = false;
  for (int i = 0; i < INPUTS; i++) allocate(model, &model->values[i], GB_SHAPE(3, 3));
  memcpy(model->memory, program->inputs, sizeof program->inputs);
}

void model_step(Model *model, const Program *program, int s) {
  const Step *step = &program->steps[s];
  const Value *x = &model->values[step->x];
  Value *out = &model->values[INPUTS + s];
  if (step->kind <= EXPAND && !step->copies) {
    *out = (Value){step->shape, count_of(step->shape)};
    for (int i = 0; i < out->count; i++) out->cells[i] = viewed_cell(x, step, i);
    return;
  }
  if (step->kind >= ADD_) {
    *out = *x;
    out->refused = !is_writable(x);
    if (out->refused) return;
  } else {
    allocate(model, out, step->shape);
  }
  double results[MAX_ELEMENTS] = {0}; /* everything is read before anything is written */
  for (int i = 0; i < out->count; i++) results[i] = computed(model, step, i);
  for (int i = 0; i < out->count; i++) {
    model->memory[out->cells[i]] = results[i];
    model->ill_conditioned |= !(fabs(results[i]) < 20);
  }
}

double model_loss(Model *model, const Program *program) {
  model_start(model, program);
  for (int s = 0; s < program->count; s++) model_step(model, program, s);
  double loss = 0;
  for (int v = 0; v < INPUTS + program->count; v++)
    for (int i = 0; i < model->values[v].count && program->in_loss[v]; i++)
      loss += program->weights[v][i] * model->memory[model->values[v].cells[i]];
  return loss;
}
