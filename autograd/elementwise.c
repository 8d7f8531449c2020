#include "autograd/api.h"
#include "autograd/record.h"

static const int8_t rank_of_type[] = {[GB_BOOL] = 0, [GB_I64] = 1, [GB_F32] = 2, [GB_F64] = 3};

/* PyTorch's rule: a zero-dim tensor, and after it a scalar, counts only if it is of a higher kind
 * (bool, integer, float) than everything before it. */
gb_dtype promoted_type(int count, Tensor *const *inputs) {
  enum { DIMENSIONED, ZERO_DIM, NONE = -1 };
  int widest[2] = {NONE, NONE};
  bool any_scalar = false;
  for (int i = 0; i < count; i++) {
    const Tensor *x = inputs[i];
    int *slot = &widest[x->shape.rank ? DIMENSIONED : ZERO_DIM];
    if (x->is_scalar)
      any_scalar = true;
    else if (*slot == NONE || rank_of_type[x->dtype] > rank_of_type[*slot])
      *slot = x->dtype;
  }
  int type = widest[DIMENSIONED], lesser = widest[ZERO_DIM];
  if (type == NONE ||
      (lesser != NONE && !is_float(type) && rank_of_type[lesser] > rank_of_type[type]))
    type = lesser;
  if (type == NONE) return GB_F64;
  return any_scalar && !is_float(type) ? GB_F32 : (gb_dtype)type;
}

bool all_scalars(int count, Tensor *const *inputs) {
  for (int i = 0; i < count; i++)
    if (!inputs[i]->is_scalar) return false;
  return true;
}

bool elementwise_type(const Op *op, int count, Tensor *const *inputs, gb_dtype *dtype) {
  if (op->types == SELECTION) {
    if (!require_dtype(inputs[0], GB_BOOL, "condition")) return false;
    *dtype = all_scalars(count - 1, inputs + 1) ? GB_F32 : promoted_type(count - 1, inputs + 1);
    return true;
  }
  *dtype = op->types == LOGICAL ? GB_BOOL : promoted_type(count, inputs);
  if (op->types == FLOATING && !is_float(*dtype)) *dtype = GB_F32;
  if (op->types == NUMERIC && *dtype == GB_BOOL) return require_float(inputs[0], "operand");
  /* A scalar stands for integers too, which f32 would round from 2^24 on. */
  for (int i = 0; op->types == COMPARISON && i < count; i++)
    if (inputs[i]->dtype == GB_I64 && inputs[count - 1 - i]->is_scalar) *dtype = GB_F64;
  return true;
}

static Tensor *broadcast_output(gb_dtype dtype, int count, Tensor *const *inputs) {
  gb_shape shape = inputs[0]->shape;
  for (int i = 1; i < count; i++) {
    if (broadcast_with(&shape, &inputs[i]->shape)) continue;
    const Tensor *other = inputs[i - 1];
    gb_shape pair = other->shape;
    if (broadcast_with(&pair, &inputs[i]->shape)) other = inputs[0];
    return FAIL_PAIR(GB_ERR_SHAPE, other, "left operand", inputs[i], "right operand",
                     "shapes %s and %s do not broadcast.", SHAPE_TEXT(other->shape),
                     SHAPE_TEXT(inputs[i]->shape));
  }
  for (int i = 0; i < count; i++)
    if (same_shape(&shape, &inputs[i]->shape) && is_dense(inputs[i]))
      return tensor_like(inputs[i], dtype);
  return tensor_new(dtype, &shape);
}

static Tensor *general_output(const Op *op, int count, Tensor *const *inputs, gb_dtype *dtype) {
  if (!elementwise_type(op, count, inputs, dtype)) return NULL;
  Tensor *out = broadcast_output(op->types == COMPARISON ? GB_BOOL : *dtype, count, inputs);
  if (out) out->is_scalar = out->dtype == GB_F64 && all_scalars(count, inputs);
  return out;
}

ALWAYS_INLINE Tensor *elementwise_of(int count, const Op *op, const double *constants,
                                     Tensor *const *inputs) {
  for (int i = 0; i < count; i++)
    if (UNLIKELY(!inputs[i])) return NULL;
  /* In most calls the result is like the first input: the others match it, or are scalars. */
  const Tensor *first = inputs[0];
  gb_dtype dtype = first->dtype, promoted;
  bool alike = is_float(dtype) && first->contiguous && !first->is_scalar && op->types <= FLOATING;
  for (int i = 1; i < count; i++) {
    const Tensor *x = inputs[i];
    alike = alike && (x->is_scalar ? x->shape.rank == 0
                                   : x->dtype == dtype && same_shape(&x->shape, &first->shape));
  }
  Tensor *out =
      LIKELY(alike) ? tensor_like(first, dtype) : general_output(op, count, inputs, &promoted);
  if (!out) return NULL;
  out->storage->bound =
      map_into(out, &(Map){op->kernel, alike ? dtype : promoted, count, inputs, constants});
  return record_inline(op, out, constants, count, inputs);
}

Tensor *elementwise(const Op *op, const double *constants, int count, Tensor *const *inputs) {
  if (count == 1) return elementwise_of(1, op, constants, inputs);
  return count == 2 ? elementwise_of(2, op, constants, inputs)
                    : elementwise_of(3, op, constants, inputs);
}

/* Writing over the gradient saves a tensor, and keeps the work in cache. It would also lose an
 * operand of any NaN that came of it, hence the bounds. */
Tensor *scale_gradient(Backprop *b, const Op *op, const double *constants, Tensor *x) {
  Tensor *inputs[] = {b->grad, x}, *grad = b->grad;
  bool may_overwrite =
      x && !is_recording(b) && is_exclusive(grad) && grad->contiguous && fills_storage(grad) &&
      (x->dtype == grad->dtype || x->is_scalar) &&
      (bound_is_small(grad->storage->bound + x->storage->bound) || !settings.check_nan_inf);
  if (!may_overwrite) return elementwise(op, constants, 2, inputs);
  grad->storage->bound = map_into(grad, &(Map){op->kernel, grad->dtype, 2, inputs, constants});
  return grad;
}

Tensor *pass_gradient(Backprop *b, int input) {
  (void)input;
  return b->grad;
}

const Op add_op = {"add", pass_gradient, POINTWISE(add)};

Tensor *op_add(Tensor *a, Tensor *b) { return ELEMENTWISE(&add_op, a, b); }

static const Op copy_op = {"clone", pass_gradient, .moves = true, .feeds = feeds_pointwise};

Tensor *op_clone(Tensor *x) {
  Tensor *copy = x ? tensor_copy(x, x->dtype) : NULL;
  if (copy) copy->is_scalar = x->is_scalar;
  return RECORD(&copy_op, copy, NULL, x);
}

Tensor *op_contiguous(Tensor *x) { return x && x->contiguous ? x : op_clone(x); }

Tensor *op_copy_as(Tensor *x, gb_dtype dtype) {
  Tensor *out = check_dtype(dtype) ? tensor_like(x, dtype) : NULL;
  return out ? RECORD(&copy_op, with_bound(out, copy_into(out, x)), NULL, x) : NULL;
}

Tensor *op_cast(Tensor *x, gb_dtype dtype) {
  return !x || (x->dtype == dtype && !x->is_scalar) ? x : op_copy_as(x, dtype);
}
