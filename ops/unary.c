#include "ops/unary.h"

Tensor *unary_derivative(Backprop *b, int input) {
  const Unary *unary = (const Unary *)b->node->op;
  Tensor *s = saved(b, output_edge(b->node) ? OUTPUT : input);
  if (!unary->forward.hazards) return scale_gradient(b, &unary->backward, b->attrs, s);
  return elementwise(&unary->backward, b->attrs, TENSORS(b->grad, s));
}

static const Op triple_product_op;
static Tensor *triple_product_derivative(Backprop *b, int input) {
  return ELEMENTWISE(&triple_product_op, b->grad, saved(b, (input + 1) % 3),
                     saved(b, (input + 2) % 3));
}
static const Op triple_product_op = {"mul",
                                     triple_product_derivative,
                                     {SAVE(1) | SAVE(2), SAVE(0) | SAVE(2), SAVE(0) | SAVE(1)},
                                     POINTWISE(triple_product)};

Tensor *unary_backward_derivative(Backprop *b, int input) {
  const Unary *unary = (const Unary *)((const char *)b->node->op - offsetof(Unary, backward));
  Tensor *s = saved(b, 1);
  if (input == 0) return elementwise(&unary->backward, b->attrs, TENSORS(b->grad, s));
  Tensor *curvature = s && unary->curvature ? unary->curvature(s, b->attrs) : ABSENT;
  if (curvature == ABSENT) return tensor_zeros(b->grad->dtype, input_shape(b, input));
  return ELEMENTWISE(&triple_product_op, b->grad, saved(b, 0), curvature);
}

static bool input_is_zero(const double *values) { return values[0] == 0; }
static bool input_is_negative(const double *values) { return values[0] < 0; }
static bool output_is_zero(const double *values) { return values[OUTPUT] == 0; }
static bool output_is_infinite(const double *values) { return isinf(values[OUTPUT]); }

static Tensor *exp_derivative(Backprop *b, int input) {
  (void)input;
  return op_mul(b->grad, saved(b, OUTPUT));
}
static const Op exp_op = {"exp",
                          exp_derivative,
                          {SAVE(OUTPUT)},
                          POINTWISE(exp),
                          .types = FLOATING,
                          .hazards = HAZARDS({false, output_is_infinite, 0, "overflows",
                                              "clamp its input, or subtract the maximum first."})};
Tensor *op_exp(Tensor *x) { return ELEMENTWISE(&exp_op, x); }
PUBLIC_OP(exp, TAKES(gb_tensor *x), op_exp(arg(x)))

static const Op shifted_exp_op = {"exp", exp_derivative, {SAVE(OUTPUT)}, POINTWISE(shifted_exp)};
Tensor *op_shifted_exp(Tensor *x, Tensor *shift) { return ELEMENTWISE(&shifted_exp_op, x, shift); }

static Tensor *log_derivative(Backprop *b, int input) { return op_div(b->grad, saved(b, input)); }
#define LOG_HINT "add a small epsilon; for the log of a softmax use gb_log_softmax()."
static const Op log_op = {
    "log",
    log_derivative,
    {SAVE(0)},
    POINTWISE(log),
    .types = FLOATING,
    .hazards = HAZARDS({false, input_is_zero, 0, "is -Inf at 0", LOG_HINT},
                       {false, input_is_negative, 0, "is not defined below 0",
                        "keep its input positive, with gb_clamp() if need be."},
                       {true, input_is_zero, 0, "has an infinite derivative at 0", LOG_HINT})};
Tensor *op_log(Tensor *x) { return ELEMENTWISE(&log_op, x); }
PUBLIC_OP(log, TAKES(gb_tensor *x), op_log(arg(x)))

CURVATURE(log1p, x, op_neg(op_power(op_add(x, scalar(1)), -2)))
static bool input_is_at_most_minus_one(const double *values) { return values[0] <= -1; }
#define LOG1P_DOMAIN \
  input_is_at_most_minus_one, 0, "is not finite at -1 or below", "keep its input above -1."
static const Unary log1p_op =
    UNARY(log1p, 0, log1p_curvature, .types = FLOATING,
          .hazards = HAZARDS({false, LOG1P_DOMAIN}, {true, LOG1P_DOMAIN}));
PUBLIC_OP(log1p, TAKES(gb_tensor *x), APPLY(log1p_op, arg(x), 0))

/* f' = 1 / 2y */
CURVATURE(sqrt, y, op_div(scalar(-0.5), op_mul(y, y)))
static const Unary sqrt_op =
    UNARY(sqrt, OUTPUT, sqrt_curvature, .types = FLOATING,
          .hazards = HAZARDS({false, input_is_negative, 0, "is not defined below 0",
                              "clamp its input to a small positive value."},
                             {true, output_is_zero, 0, "has an infinite derivative at 0",
                              "add a small epsilon under the root."}));
PUBLIC_OP(sqrt, TAKES(gb_tensor *x), APPLY(sqrt_op, arg(x), 0))

/* f' = -y^3 / 2 */
CURVATURE(rsqrt, y, op_scale(op_mul(y, y), -1.5))
static const Unary rsqrt_op =
    UNARY(rsqrt, OUTPUT, rsqrt_curvature, .types = FLOATING,
          .hazards = HAZARDS(
              {false, input_is_zero, 0, "is infinite at 0", "add a small epsilon under the root."},
              {false, input_is_negative, 0, "is not defined below 0",
               "clamp its input to a small positive value."}));
Tensor *op_rsqrt(Tensor *x) { return APPLY(rsqrt_op, x, 0); }
PUBLIC_OP(rsqrt, TAKES(gb_tensor *x), op_rsqrt(arg(x)))

/* A negative base may also just overflow. */
static bool has_no_real_power(const double *values) {
  return values[0] < 0 && isnan(values[OUTPUT]);
}
/* A constant exponent is no input, and has no derivative. */
static bool has_no_logarithm(const double *values) { return values[0] < 0 && !isnan(values[1]); }

const Hazard power_hazards[] = {
    {false, has_no_real_power, 0, "is not defined for a negative base and a fractional exponent",
     "keep the base positive, with gb_clamp() or gb_abs()."},
    {false, input_is_zero, 0, "is infinite at 0 for a negative exponent",
     "add a small epsilon to the base."},
    {false, output_is_infinite, 0, "overflows", "scale its input down."},
    {true, input_is_zero, 0, "has an infinite derivative at 0 for an exponent below 1",
     "add a small epsilon to the base."},
    {true, has_no_logarithm, 0, "has no derivative by the exponent at a negative base",
     "keep the base positive."},
    {0}};

/* x^k for a constant k */
CURVATURE(power, x,
          k[0] * (k[0] - 1) == 0 ? ABSENT : op_scale(op_power(x, k[0] - 2), k[0] * (k[0] - 1)))
static const Unary power_op =
    UNARY(power, 0, power_curvature, .types = FLOATING, .hazards = power_hazards);
CURVATURE(square, x, ((void)x, scalar(2)))
static const Unary square_op =
    UNARY(square, 0, square_curvature, .types = FLOATING, .hazards = power_hazards);
Tensor *op_power(Tensor *x, double exponent) {
  return exponent == 2 ? APPLY(square_op, x, 0) : APPLY(power_op, x, exponent);
}

static const Unary sin_op, cos_op;
CURVATURE(sin, x, op_neg(APPLY(sin_op, x, 0)))
static const Unary sin_op = UNARY(sin, 0, sin_curvature, .types = FLOATING);
PUBLIC_OP(sin, TAKES(gb_tensor *x), APPLY(sin_op, arg(x), 0))

CURVATURE(cos, x, op_neg(APPLY(cos_op, x, 0)))
static const Unary cos_op = UNARY(cos, 0, cos_curvature, .types = FLOATING);
PUBLIC_OP(cos, TAKES(gb_tensor *x), APPLY(cos_op, arg(x), 0))

/* f' = -(1 - x^2)^(-1/2) */
CURVATURE(acos, x, op_mul(op_neg(x), op_power(op_sub(scalar(1), op_mul(x, x)), -1.5)))
static bool input_reaches_one(const double *values) { return fabs(values[0]) >= 1; }
#define ACOS_HINT "clamp its input to just inside -1 and 1."
static const Unary acos_op =
    UNARY(acos, 0, acos_curvature, .types = FLOATING,
          .hazards = HAZARDS(
              {false, input_reaches_one, 0, "is not defined outside -1 to 1", ACOS_HINT},
              {true, input_reaches_one, 0, "has an infinite derivative at -1 and 1", ACOS_HINT}));
PUBLIC_OP(acos, TAKES(gb_tensor *x), APPLY(acos_op, arg(x), 0))

static const Unary abs_op = UNARY(abs, 0, NULL, .types = NUMERIC, .moves = true);
PUBLIC_OP(abs, TAKES(gb_tensor *x), APPLY(abs_op, arg(x), 0))
