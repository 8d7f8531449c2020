#include "ops/ops.h"

PUBLIC_OP(add, TAKES(gb_tensor *a, gb_tensor *b), op_add(arg(a), arg(b)))
PUBLIC_IN_PLACE(add_, TAKES(gb_tensor *x, gb_tensor *y),
                elementwise_in_place(&add_op, arg(x), arg(y)))

static Tensor *neg_derivative(Backprop *b, int input) {
  (void)input;
  return op_neg(b->grad);
}
static const Op neg_op = {"neg", neg_derivative, POINTWISE(neg), .types = NUMERIC, .moves = true};
Tensor *op_neg(Tensor *x) { return ELEMENTWISE(&neg_op, x); }
PUBLIC_OP(neg, TAKES(gb_tensor *x), op_neg(arg(x)))

static Tensor *sub_derivative(Backprop *b, int input) {
  return input ? op_neg(op_sum_to(b->grad, input_shape(b, input))) : b->grad;
}
static const Op sub_op = {"sub", sub_derivative, POINTWISE(sub), .types = NUMERIC};
Tensor *op_sub(Tensor *a, Tensor *b) { return ELEMENTWISE(&sub_op, a, b); }
PUBLIC_OP(sub, TAKES(gb_tensor *a, gb_tensor *b), op_sub(arg(a), arg(b)))
PUBLIC_IN_PLACE(sub_, TAKES(gb_tensor *x, gb_tensor *y),
                elementwise_in_place(&sub_op, arg(x), arg(y)))

static Tensor *mul_derivative(Backprop *b, int input) {
  if (input == 0 && wants_gradient(b, 1)) return op_mul(b->grad, saved(b, 1));
  return scale_gradient(b, b->node->op, NULL, saved(b, 1 - input));
}
static const Op mul_op = {
    "mul", mul_derivative, {SAVE(1), SAVE(0)}, POINTWISE(mul), .scales = true};
Tensor *op_mul(Tensor *a, Tensor *b) { return ELEMENTWISE(&mul_op, a, b); }
Tensor *op_scale(Tensor *x, double factor) { return op_mul(x, scalar(factor)); }
PUBLIC_OP(mul, TAKES(gb_tensor *a, gb_tensor *b), op_mul(arg(a), arg(b)))
PUBLIC_IN_PLACE(mul_, TAKES(gb_tensor *x, gb_tensor *y),
                elementwise_in_place(&mul_op, arg(x), arg(y)))

/* g / b, and -g ((a / b) / b), which does not overflow where b^2 would */
static Tensor *div_derivative(Backprop *b, int input) {
  Tensor *divisor = saved(b, 1);
  if (input == 0) return op_div(b->grad, divisor);
  return op_mul(op_neg(b->grad), op_div(op_div(saved(b, 0), divisor), divisor));
}
static bool divisor_is_zero(const double *values) { return values[1] == 0; }
#define ZERO_DIVISOR                     \
  divisor_is_zero, 1, "divides by zero", \
      "keep the divisor away from 0 with an epsilon or gb_clamp()."
static const Op div_op = {"div",
                          div_derivative,
                          {SAVE(1), SAVE(0) | SAVE(1)},
                          POINTWISE(div),
                          .scales = true,
                          .types = FLOATING,
                          .hazards = HAZARDS({false, ZERO_DIVISOR}, {true, ZERO_DIVISOR})};
Tensor *op_div(Tensor *a, Tensor *b) { return ELEMENTWISE(&div_op, a, b); }
PUBLIC_OP(div, TAKES(gb_tensor *a, gb_tensor *b), op_div(arg(a), arg(b)))
static const Op average_op = {
    "div",
    div_derivative,
    {SAVE(1)},
    POINTWISE(div),
    .types = FLOATING,
    .hazards = HAZARDS({false, divisor_is_zero, NO_INPUT, "has too few elements to average over",
                        "skip the term when nothing is left to count."})};
Tensor *op_per_element(Tensor *total, double count) {
  return ELEMENTWISE(&average_op, total, scalar(count));
}
PUBLIC_IN_PLACE(div_, TAKES(gb_tensor *x, gb_tensor *y),
                elementwise_in_place(&div_op, arg(x), arg(y)))

/* As in PyTorch, the gradient is 0 wherever the formula would give 0 * Inf. */
static Tensor *pow_derivative(Backprop *b, int input) {
  gb_dtype dtype = b->grad->dtype;
  Tensor *base = op_cast(saved(b, 0), dtype), *exponent = op_cast(saved(b, 1), dtype),
         *zero = scalar(0);
  if (input == 0) {
    Tensor *slope = op_mul(exponent, op_pow(base, op_sub(exponent, scalar(1))));
    return op_where(op_eq(exponent, zero), zero, op_mul(b->grad, slope));
  }
  Tensor *flat = op_and(op_eq(base, zero), op_le(zero, exponent));
  return op_mul(b->grad, op_where(flat, zero, op_mul(saved(b, OUTPUT), op_log(base))));
}
static const Op pow_op = {
    "pow",          pow_derivative,   {SAVE(0) | SAVE(1), SAVE(0) | SAVE(1) | SAVE(OUTPUT)},
    POINTWISE(pow), .types = NUMERIC, .hazards = power_hazards};
Tensor *op_pow(Tensor *a, Tensor *b) {
  if (a && b && b->is_scalar && b->shape.rank == 0 && !requires_grad(b))
    return op_power(a, *(double *)b->data);
  return ELEMENTWISE(&pow_op, a, b);
}
PUBLIC_OP(pow, TAKES(gb_tensor *a, gb_tensor *b), op_pow(arg(a), arg(b)))

static Tensor *divide_floored(const Op *op, Tensor *a, Tensor *b) {
  if (!a || !b) return NULL;
  if (is_float(a->dtype) || is_float(b->dtype) || a->numel == 0) return ELEMENTWISE(op, a, b);
  Tensor *zeros = op_sum(op_eq(b, scalar(0)), all_dims(b));
  if (!zeros || *(int64_t *)zeros->data == 0) return zeros ? ELEMENTWISE(op, a, b) : NULL;
  blame_operand(REJECT(GB_ERR_ARGUMENT, "integer division by zero."), b, "divisor");
  return NULL;
}

static Tensor *zero_derivative(Backprop *b, int input) {
  return tensor_zeros(b->grad->dtype, input_shape(b, input));
}
static const Op floor_divide_op = {"floor_divide", zero_derivative, POINTWISE(floor_divide),
                                   .types = NUMERIC, .hazards = HAZARDS({false, ZERO_DIVISOR})};
PUBLIC_OP(floor_divide, TAKES(gb_tensor *a, gb_tensor *b),
          divide_floored(&floor_divide_op, arg(a), arg(b)))

static Tensor *remainder_derivative(Backprop *b, int input) {
  if (input == 0) return b->grad;
  return op_mul(op_neg(b->grad), ELEMENTWISE(&floor_divide_op, saved(b, 0), saved(b, 1)));
}
static const Op remainder_op = {
    "remainder",          remainder_derivative, {0, SAVE(0) | SAVE(1)},
    POINTWISE(remainder), .types = NUMERIC,     .hazards = HAZARDS({false, ZERO_DIVISOR})};
PUBLIC_OP(remainder, TAKES(gb_tensor *a, gb_tensor *b),
          divide_floored(&remainder_op, arg(a), arg(b)))

static Tensor *assign_derivative(Backprop *b, int input) {
  return input ? b->grad : zero_derivative(b, input);
}
static bool feeds_assign(const Trace *trace, int input, const int64_t *index, Region *region) {
  return input == 1 && feeds_pointwise(trace, input, index, region);
}
static const Op assign_op = {"copy_", assign_derivative, .assigns = true, .broadcasts = true,
                             .feeds = feeds_assign};
PUBLIC_IN_PLACE(copy_, TAKES(gb_tensor *x, gb_tensor *source),
                elementwise_in_place(&assign_op, arg(x), arg(source)))
PUBLIC_IN_PLACE(fill_, TAKES(gb_tensor *x, double value),
                elementwise_in_place(&assign_op, arg(x), scalar(value)))
