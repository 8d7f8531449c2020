/* The elementwise kernels: name, number of inputs, cost of an element, formula.
 *
 * The inputs are the vectors a, b and c, and k0, k1 and k2 are the op's constants. A backward
 * kernel has the incoming gradient in a and the saved value in b. Whoever includes this defines
 * MAP, for all element types, and FLOAT_MAP. */

MAP(copy, 1, 1, a)
MAP(assign, 2, 1, b)
MAP(add, 2, 1, plus(a, b))
MAP(sub, 2, 1, a - b)
MAP(mul, 2, 1, (a * b))
MAP(neg, 1, 1, -a)
FLOAT_MAP(div, 2, 2, a / b)

FLOAT_MAP(exp, 1, 4, vexp(a))
FLOAT_MAP(log, 1, 4, vlog(a))
FLOAT_MAP(sqrt, 1, 2, vsqrt(a))
FLOAT_MAP(sqrt_backward, 2, 2, a / (b + b))
FLOAT_MAP(tanh, 1, 6, vtanh(a))
FLOAT_MAP(tanh_backward, 2, 1, a *(1 - b * b))
MAP(relu, 1, 1, zero_unless(~(a <= 0), a))
FLOAT_MAP(relu_backward, 2, 1, zero_unless(~(b <= 0), a))

#undef MAP
#undef FLOAT_MAP
