/* Comparisons, and the ops that choose between values. */
#include "ops/unary.h"

#include <float.h>

#define COMPARISON_OP(name) \
  static const Op name##_op = {#name, POINTWISE(name), .types = COMPARISON}
COMPARISON_OP(eq);
COMPARISON_OP(ne);
COMPARISON_OP(lt);
COMPARISON_OP(le);
COMPARISON_OP(gt);
COMPARISON_OP(ge);
COMPARISON_OP(isnan);
COMPARISON_OP(isfinite);
COMPARISON_OP(logical_not);
static const Op and_op = {"logical_and", POINTWISE(logical_and), .types = LOGICAL};
static const Op or_op = {"logical_or", POINTWISE(add), .types = LOGICAL};

Tensor *op_eq(Tensor *a, Tensor *b) { return ELEMENTWISE(&eq_op, a, b); }
Tensor *op_le(Tensor *a, Tensor *b) { return ELEMENTWISE(&le_op, a, b); }
Tensor *op_and(Tensor *a, Tensor *b) { return ELEMENTWISE(&and_op, a, b); }
Tensor *op_or(Tensor *a, Tensor *b) { return ELEMENTWISE(&or_op, a, b); }
Tensor *op_isnan(Tensor *x) { return ELEMENTWISE(&isnan_op, x); }
Tensor *op_isfinite(Tensor *x) { return ELEMENTWISE(&isfinite_op, x); }

PUBLIC_OP(eq, TAKES(gb_tensor *a, gb_tensor *b), op_eq(arg(a), arg(b)))
PUBLIC_OP(ne, TAKES(gb_tensor *a, gb_tensor *b), ELEMENTWISE(&ne_op, arg(a), arg(b)))
PUBLIC_OP(lt, TAKES(gb_tensor *a, gb_tensor *b), ELEMENTWISE(&lt_op, arg(a), arg(b)))
PUBLIC_OP(le, TAKES(gb_tensor *a, gb_tensor *b), op_le(arg(a), arg(b)))
PUBLIC_OP(gt, TAKES(gb_tensor *a, gb_tensor *b), ELEMENTWISE(&gt_op, arg(a), arg(b)))
PUBLIC_OP(ge, TAKES(gb_tensor *a, gb_tensor *b), ELEMENTWISE(&ge_op, arg(a), arg(b)))
PUBLIC_OP(logical_and, TAKES(gb_tensor *a, gb_tensor *b), op_and(arg(a), arg(b)))
PUBLIC_OP(logical_or, TAKES(gb_tensor *a, gb_tensor *b), op_or(arg(a), arg(b)))
PUBLIC_OP(logical_not, TAKES(gb_tensor *x), ELEMENTWISE(&logical_not_op, arg(x)))
PUBLIC_OP(isnan, TAKES(gb_tensor *x), op_isnan(arg(x)))
PUBLIC_OP(isfinite, TAKES(gb_tensor *x), op_isfinite(arg(x)))

static Tensor *where_derivative(Backprop *b, int input) {
  Tensor *zero = tensor_zeros(b->grad->dtype, &SCALAR_SHAPE);
  return op_where(saved(b, 0), input == 1 ? b->grad : zero, input == 1 ? zero : b->grad);
}

static bool feeds_where(const Trace *trace, int input, const int64_t *index, Region *region) {
  Region condition;
  double chosen;
  if (input > 0 && feeding_region(trace, 0, index, &condition) &&
      snapshot_read(&trace->inputs[0], condition.begin, &chosen) && (chosen != 0) != (input == 1))
    return false;
  return feeds_pointwise(trace, input, index, region);
}

static const Op where_op = {"where",
                            where_derivative,
                            {0, SAVE(0), SAVE(0)},
                            .kernel = KERNEL_where,
                            .broadcasts = true,
                            .feeds = feeds_where,
                            .types = SELECTION};
Tensor *op_where(Tensor *condition, Tensor *a, Tensor *b) {
  return ELEMENTWISE(&where_op, condition, a, b);
}
PUBLIC_OP(where, TAKES(gb_tensor *condition, gb_tensor *a, gb_tensor *b),
          op_where(arg(condition), arg(a), arg(b)))

static Tensor *masked_fill(Tensor *x, Tensor *mask, double value) {
  if (!x || !mask || !require_dtype(mask, GB_BOOL, "mask")) return NULL;
  if (!is_float(x->dtype) && !isfinite(value))
    return FAIL(GB_ERR_DTYPE, "%s cannot hold %g.", dtype_name(x->dtype), value);
  return op_where(mask, tensor_full(x->dtype, &SCALAR_SHAPE, value), x);
}
PUBLIC_OP(masked_fill, TAKES(gb_tensor *x, gb_tensor *mask, double value),
          masked_fill(arg(x), arg(mask), value))

/* The share of a gradient that goes to the second input as the larger of the last two: half at a
 * tie. */
static const Op share_op;
static Tensor *share_derivative(Backprop *b, int input) {
  return input ? tensor_zeros(b->grad->dtype, input_shape(b, input))
               : ELEMENTWISE(&share_op, b->grad, saved(b, 1), saved(b, 2));
}
static const Op share_op = {
    "maximum_backward", share_derivative, {SAVE(1) | SAVE(2)}, POINTWISE(maximum_backward)};

static Tensor *extreme_derivative(Backprop *b, int input) {
  int larger = b->node->op->kernel == KERNEL_maximum ? input : 1 - input;
  return ELEMENTWISE(&share_op, b->grad, saved(b, larger), saved(b, 1 - larger));
}
#define BOTH_SAVED \
  { SAVE(0) | SAVE(1), SAVE(0) | SAVE(1) }
static const Op maximum_op = {"maximum", extreme_derivative, BOTH_SAVED, POINTWISE(maximum)};
static const Op minimum_op = {"minimum", extreme_derivative, BOTH_SAVED, POINTWISE(minimum)};
PUBLIC_OP(maximum, TAKES(gb_tensor *a, gb_tensor *b), ELEMENTWISE(&maximum_op, arg(a), arg(b)))
PUBLIC_OP(minimum, TAKES(gb_tensor *a, gb_tensor *b), ELEMENTWISE(&minimum_op, arg(a), arg(b)))

static const Unary clamp_op = UNARY(clamp, 0, NULL, .types = NUMERIC);

static Tensor *integer_limit(double limit) {
  return tensor_integer(fabs(limit) < 0x1p63 ? (int64_t)limit : limit > 0 ? INT64_MAX : INT64_MIN);
}

static Tensor *clamp(Tensor *x, double low, double high) {
  if (x && !is_float(x->dtype) && low == floor(low) && high == floor(high))
    return ELEMENTWISE(&minimum_op, ELEMENTWISE(&maximum_op, x, integer_limit(low)),
                       integer_limit(high));
  return APPLY(clamp_op, x && !is_float(x->dtype) ? op_cast(x, GB_F32) : x, low, high);
}
PUBLIC_OP(clamp, TAKES(gb_tensor *x, double low, double high), clamp(arg(x), low, high))

static const Unary nan_to_num_op = UNARY(nan_to_num, 0, NULL, .types = FLOATING);

static Tensor *nan_to_num(Tensor *x, double nan, double posinf, double neginf) {
  if (!x || !is_float(x->dtype)) return op_clone(x);
  double largest = x->dtype == GB_F32 ? FLT_MAX : DBL_MAX;
  double values[] = {nan, posinf, neginf};
  for (int i = 0; i < COUNT_OF(values); i++)
    if (fabs(values[i]) > largest) values[i] = copysign(largest, values[i]);
  return APPLY(nan_to_num_op, x, values[0], values[1], values[2]);
}
PUBLIC_OP(nan_to_num, TAKES(gb_tensor *x, double nan, double posinf, double neginf),
          nan_to_num(arg(x), nan, posinf, neginf))
