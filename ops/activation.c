#include "ops/unary.h"
#include "tensor/random.h"

/* f' = 1 - y^2 */
CURVATURE(tanh, y, op_scale(y, -2))
static const Unary tanh_op = UNARY(tanh, OUTPUT, tanh_curvature, .types = FLOATING);
PUBLIC_OP(tanh, TAKES(gb_tensor *x), APPLY(tanh_op, arg(x), 0))

static const Unary relu_op = UNARY(relu, OUTPUT, NULL, .types = NUMERIC);
PUBLIC_OP(relu, TAKES(gb_tensor *x), APPLY(relu_op, arg(x), 0))
PUBLIC_IN_PLACE(relu_, TAKES(gb_tensor *x), elementwise_in_place(&relu_op.forward, arg(x), ABSENT))

static const Unary leaky_relu_op = UNARY(leaky_relu, 0, NULL, .types = FLOATING);
PUBLIC_OP(leaky_relu, TAKES(gb_tensor *x, double slope), APPLY(leaky_relu_op, arg(x), slope))

static Tensor *one_minus(Tensor *x) { return op_sub(scalar(1), x); }

/* f' = y (1 - y) */
CURVATURE(sigmoid, y, one_minus(op_scale(y, 2)))
static const Unary sigmoid_op = UNARY(sigmoid, OUTPUT, sigmoid_curvature, .types = FLOATING);
Tensor *op_sigmoid(Tensor *x) { return APPLY(sigmoid_op, x, 0); }
PUBLIC_OP(sigmoid, TAKES(gb_tensor *x), op_sigmoid(arg(x)))

static Tensor *sigmoid_slope(Tensor *gate) { return op_mul(gate, one_minus(gate)); }

CURVATURE(softplus, x, sigmoid_slope(op_sigmoid(x)))
static const Unary softplus_op = UNARY(softplus, 0, softplus_curvature, .types = FLOATING);
PUBLIC_OP(softplus, TAKES(gb_tensor *x), APPLY(softplus_op, arg(x), 0))

/* For f = x s, with s = sigmoid(u) and u = k0 x + k1 x^3:
 * f'' = s (1 - s) (2 u' + x ((1 - 2 s) u'^2 + u'')) */
static Tensor *gated_curvature(Tensor *x, const double *k) {
  Tensor *cubic = op_scale(op_mul(x, x), k[1]);
  Tensor *gate = op_sigmoid(op_mul(x, op_add(scalar(k[0]), cubic)));
  Tensor *du = op_add(scalar(k[0]), op_scale(cubic, 3));
  Tensor *bend = op_add(op_mul(sigmoid_curvature(gate, k), op_mul(du, du)), op_scale(x, 6 * k[1]));
  return op_mul(sigmoid_slope(gate), op_add(op_scale(du, 2), op_mul(x, bend)));
}
static const Unary silu_op = UNARY(silu, 0, gated_curvature, .types = FLOATING);
PUBLIC_OP(silu, TAKES(gb_tensor *x), APPLY(silu_op, arg(x), 1, 0))

/* (1 + tanh(u)) / 2 is sigmoid(2 u), and u = sqrt(2 / pi) (x + 0.044715 x^3) */
#define GELU_SCALE (M_2_SQRTPI * M_SQRT2)
static const Unary gelu_tanh_op = UNARY(gelu_tanh, 0, gated_curvature, .types = FLOATING);
PUBLIC_OP(gelu_tanh, TAKES(gb_tensor *x),
          APPLY(gelu_tanh_op, arg(x), GELU_SCALE, 0.044715 * GELU_SCALE))

/* f'' = (2 - x^2) exp(-x^2 / 2) / sqrt(2 pi) */
CURVATURE(gelu, x,
          op_mul(op_scale(op_sub(scalar(2), op_mul(x, x)), GELU_SCALE / 4),
                 op_exp(op_scale(op_mul(x, x), -0.5))))
static const Unary gelu_op = UNARY(gelu, 0, gelu_curvature, .types = FLOATING);
PUBLIC_OP(gelu, TAKES(gb_tensor *x), APPLY(gelu_op, arg(x), 0))

static const Op dropout_mask_op = {"dropout_mask", POINTWISE(dropout_mask), WITH_CONSTANTS};

static Tensor *dropout(Tensor *x, double p) {
  if (!x || !require_float(x, "input")) return NULL;
  if (!(p >= 0 && p <= 1)) return FAIL(GB_ERR_ARGUMENT, "p is %g, but must be 0 to 1.", p);
  if (p == 0) return x;
  const double constants[MAX_MAP_CONSTANTS] = {p, p < 1 ? 1 / (1 - p) : 0};
  Tensor *uniform = tensor_random(x->dtype, &x->shape, false);
  return op_mul(x, elementwise(&dropout_mask_op, constants, TENSORS(uniform)));
}
PUBLIC_OP(dropout, TAKES(gb_tensor *x, double p), dropout(arg(x), p))
