/* The elementwise kernels: name, number of inputs, cost of an element, formula.
 *
 * The inputs are the vectors a, b and c, and k0, k1 and k2 are the op's constants. A backward
 * kernel has the incoming gradient in a and the saved value in b. Whoever includes this defines
 * MAP, for all element types, and FLOAT_MAP. */

// clang-format off
MAP(copy, 1, 1, a)
MAP(add, 2, 1, plus(a, b))
MAP(sub, 2, 1, a - b)
MAP(mul, 2, 1, a * b)
FLOAT_MAP(triple_product, 3, 1, a * b * c)
MAP(neg, 1, 1, -a)
FLOAT_MAP(div, 2, 2, a / b)
MAP(pow, 2, 12, vpow(a, b))
FLOAT_MAP(power, 1, 2, power(a, k0))
FLOAT_MAP(power_backward, 2, 2, zero_unless(k0 != 0, a * (k0 * power(b, k0 - 1))))
MAP(remainder, 2, 4, divide_floored(false, a, b))
MAP(floor_divide, 2, 4, divide_floored(true, a, b))
MAP(minimum, 2, 1, minimum(a, b))
MAP(maximum, 2, 1, maximum(a, b))
FLOAT_MAP(maximum_backward, 3, 1, zero_unless(~(b < c), choose(b == c, a / 2, a)))

MAP(eq, 2, 1, truth(a == b))
MAP(ne, 2, 1, truth(a != b))
MAP(lt, 2, 1, truth(a < b))
MAP(le, 2, 1, truth(a <= b))
MAP(gt, 2, 1, truth(a > b))
MAP(ge, 2, 1, truth(a >= b))
MAP(logical_and, 2, 1, (Vec)((Mask)a & (Mask)b))
MAP(logical_not, 1, 1, truth(a == 0))
MAP(isnan, 1, 1, truth(is_nan(a)))
MAP(isfinite, 1, 1, truth(is_finite(a)))
MAP(where, 3, 1, choose(a != 0, b, c))

MAP(abs, 1, 1, magnitude(a))
FLOAT_MAP(abs_backward, 2, 1, a * (truth(b > 0) - truth(b < 0)))
FLOAT_MAP(clamp, 1, 1, (Vec)((Mask)at_most(at_least(a, k0), k1) | (is_nan(k0) | is_nan(k1))))
FLOAT_MAP(clamp_backward, 2, 1, zero_unless(is_above(b, k0) & is_above(-b, -k1), a))
FLOAT_MAP(nan_to_num, 1, 1, choose(is_finite(a), a, choose(is_nan(a), k0, choose(a > 0, k1, k2))))
FLOAT_MAP(nan_to_num_backward, 2, 1, zero_unless(is_finite(b), a))

FLOAT_MAP(exp, 1, 4, vexp(a))
FLOAT_MAP(shifted_exp, 2, 4, vexp(a - b))
FLOAT_MAP(log, 1, 4, vlog(a))
FLOAT_MAP(log1p, 1, 4, vlog1p(a))
FLOAT_MAP(log1p_backward, 2, 2, a / (1 + b))
FLOAT_MAP(sqrt, 1, 2, vsqrt(a))
FLOAT_MAP(sqrt_backward, 2, 2, a / (b + b))
FLOAT_MAP(norm_root, 1, 2, vsqrt(a))
FLOAT_MAP(norm_root_backward, 2, 2, zero_unless(b != 0, a / (b + b)))
FLOAT_MAP(rsqrt, 1, 3, 1 / vsqrt(a))
FLOAT_MAP(rsqrt_backward, 2, 1, a / -2 * (b * b * b))
FLOAT_MAP(sin, 1, 4, vsin(a))
FLOAT_MAP(sin_backward, 2, 4, a * vcos(b))
FLOAT_MAP(cos, 1, 4, vcos(a))
FLOAT_MAP(cos_backward, 2, 4, -a * vsin(b))
FLOAT_MAP(acos, 1, 6, vacos(a))
FLOAT_MAP(acos_backward, 2, 3, -a / vsqrt((1 - b) * (1 + b)))

FLOAT_MAP(tanh, 1, 6, vtanh(a))
FLOAT_MAP(tanh_backward, 2, 1, a * (1 - b * b))
FLOAT_MAP(sigmoid, 1, 5, sigmoid(a))
FLOAT_MAP(sigmoid_backward, 2, 1, a * (1 - b) * b)
FLOAT_MAP(softplus, 1, 8, choose(a > 20, a, softplus(a)))
FLOAT_MAP(softplus_backward, 2, 5, choose(b > 20, a, a * sigmoid(b)))
MAP(relu, 1, 1, at_least(a, splat(0)))
FLOAT_MAP(relu_backward, 2, 1, zero_unless(~(b <= 0), a))
FLOAT_MAP(leaky_relu, 1, 1, choose(a > 0, a, a * k0))
FLOAT_MAP(leaky_relu_backward, 2, 1, choose(b > 0, a, a * k0))
FLOAT_MAP(silu, 1, 5, a * sigmoid(a))
FLOAT_MAP(silu_backward, 2, 5, a * gated_slope(b, b, splat(1)))
FLOAT_MAP(gelu, 1, 6, a * normal_cdf(a))
FLOAT_MAP(gelu_backward, 2, 10, a * (normal_cdf(b) + b * normal_pdf(b)))
FLOAT_MAP(gelu_tanh, 1, 6, a * sigmoid(a * (k0 + k1 * a * a)))
FLOAT_MAP(gelu_tanh_backward, 2, 6, a * gated_slope(b, b * (k0 + k1 * b * b), k0 + 3 * k1 * b * b))

FLOAT_MAP(dropout_mask, 1, 1, zero_unless(a >= k0, k1))
FLOAT_MAP(logistic_loss, 2, 8, (1 - b) * a + softplus(-a))
// clang-format on

#undef MAP
#undef FLOAT_MAP
