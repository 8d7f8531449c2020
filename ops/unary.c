#include "ops/unary.h"

Tensor *unary_derivative(Backprop *b, int input) {
  const Unary *unary = (const Unary *)b->node->op;
  Tensor *s = saved(b, output_edge(b->node) ? OUTPUT : input);
  return elementwise(&unary->backward, b->attrs, TENSORS(b->grad, s));
}

Tensor *unary_backward_derivative(Backprop *b, int input) {
  const Unary *unary = (const Unary *)((const char *)b->node->op - offsetof(Unary, backward));
  Tensor *s = saved(b, 1);
  if (input == 0) return elementwise(&unary->backward, b->attrs, TENSORS(b->grad, s));
  if (!unary->curvature) return s ? tensor_zeros(s->dtype, &s->shape) : NULL;
  return op_mul(op_mul(b->grad, saved(b, 0)), unary->curvature(s, b->attrs));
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
PUBLIC_OP(log, TAKES(gb_tensor *x), ELEMENTWISE(&log_op, arg(x)))

/* f' = 1 / 2y */
static Tensor *sqrt_curvature(Tensor *y, const double *constants) {
  (void)constants;
  return op_div(scalar(-0.5), op_mul(y, y));
}
static const Unary sqrt_op =
    UNARY(sqrt, OUTPUT, sqrt_curvature, .types = FLOATING,
          .hazards = HAZARDS({false, input_is_negative, 0, "is not defined below 0",
                              "clamp its input to a small positive value."},
                             {true, output_is_zero, 0, "has an infinite derivative at 0",
                              "add a small epsilon under the root."}));
PUBLIC_OP(sqrt, TAKES(gb_tensor *x), APPLY(sqrt_op, arg(x), 0))

/* f' = 1 - y^2 */
static Tensor *tanh_curvature(Tensor *y, const double *constants) {
  (void)constants;
  return op_scale(y, -2);
}
static const Unary tanh_op = UNARY(tanh, OUTPUT, tanh_curvature, .types = FLOATING);
PUBLIC_OP(tanh, TAKES(gb_tensor *x), APPLY(tanh_op, arg(x), 0))

static const Unary relu_op = UNARY(relu, OUTPUT, NULL, .types = NUMERIC);
PUBLIC_OP(relu, TAKES(gb_tensor *x), APPLY(relu_op, arg(x), 0))
PUBLIC_IN_PLACE(relu_, TAKES(gb_tensor *x), elementwise_in_place(&relu_op.forward, arg(x), ABSENT))
