/* Vector maths: glibc's libmvec, and the formulas that are too long for formulas.h. */
#pragma once

#include "tensor/kernels/vector.h"

ALWAYS_INLINE Vec by_lane(Element (*function)(Element, Element), Vec a, Vec b) {
  for (int i = 0; i < LANES; i++) a[i] = function(a[i], b[i]);
  return a;
}

#if IS_FLOAT

#include "tensor/kernels/exponential.h"

/* libmvec's functions go by their names in the x86-64 vector ABI. */
#if VECTOR_BYTES == 64
#define ABI_F32 "_ZGVeN16"
#define ABI_F64 "_ZGVeN8"
#elif VECTOR_BYTES == 32
#define ABI_F32 "_ZGVdN8"
#define ABI_F64 "_ZGVdN4"
#else
#define ABI_F32 "_ZGVbN4"
#define ABI_F64 "_ZGVbN2"
#endif

#ifdef ELEMENT_f32
#define LIBMVEC(signature) __asm__(ABI_F32 signature "f") __attribute__((const))
#else
#define LIBMVEC(signature) __asm__(ABI_F64 signature) __attribute__((const))
#endif

Vec vlog(Vec) LIBMVEC("v_log");
Vec vlog1p(Vec) LIBMVEC("v_log1p");
Vec vtanh(Vec) LIBMVEC("v_tanh");
Vec verf(Vec) LIBMVEC("v_erf");
Vec vsin(Vec) LIBMVEC("v_sin");
Vec vcos(Vec) LIBMVEC("v_cos");
Vec vacos(Vec) LIBMVEC("v_acos");
Vec vpow(Vec, Vec) LIBMVEC("vv_pow");

ALWAYS_INLINE Vec vsqrt(Vec x) { return SIMD_FLOAT(sqrt)(x); }

ALWAYS_INLINE Mask is_finite(Vec x) { return magnitude(x) < INFINITY; }
ALWAYS_INLINE Mask is_above(Vec x, Vec limit) { return (x > limit) | (limit == -INFINITY); }
ALWAYS_INLINE Vec sigmoid(Vec x) { return 1 / (1 + vexp(-x)); }
ALWAYS_INLINE Vec softplus(Vec x) { return at_least(x, splat(0)) + vlog1p(vexp(-magnitude(x))); }
ALWAYS_INLINE Vec normal_cdf(Vec x) { return (1 + verf(x * CONSTANT(M_SQRT1_2))) / 2; }
ALWAYS_INLINE Vec normal_pdf(Vec x) {
  return vexp(x * x / -2) * CONSTANT(M_2_SQRTPI * M_SQRT1_2 / 2);
}

/* The derivative of x sigmoid(u), given u and du/dx. */
ALWAYS_INLINE Vec gated_slope(Vec x, Vec u, Vec du) {
  Vec gate = sigmoid(u);
  return gate + gate * (1 - gate) * x * du;
}

/* All lanes have the same exponent. The usual ones are exact, and avoid libmvec's scalar path for a
 * negative base. */
ALWAYS_INLINE Vec power(Vec x, Vec exponent) {
  Element k = exponent[0], size = k < 0 ? -k : k;
  if (k == 2) return x * x;
  if (k == 1) return x;
  Vec result = splat(1);
  if (size == CONSTANT(0.5))
    result = vsqrt(x);
  else if (size <= 8 && size == (Element)(int)size)
    for (int i = 0; i < (int)size; i++) result *= x;
  else
    return vpow(x, exponent);
  return k < 0 ? 1 / result : result;
}

#ifdef ELEMENT_f32
#define LIBM(name) name##f
#else
#define LIBM(name) name
#endif

/* As in Python, the remainder has the divisor's sign. */
static Element floored_remainder(Element a, Element b) {
  Element rest = LIBM(fmod)(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* From the exact remainder, since a / b may round up to a whole number. */
static Element floored_quotient(Element a, Element b) {
  if (b == 0) return a / b;
  Element rest = LIBM(fmod)(a, b);
  return LIBM(rint)((a - rest) / b) - (Element)(rest != 0 && (rest < 0) != (b < 0));
}

/* With FMA, a - q b is exact for the whole number q nearest to a / b, as long as q is small. */
ALWAYS_INLINE Vec divide_floored(bool want_quotient, Vec a, Vec b) {
#ifdef __FMA__
  Vec ratio = a / b;
  if (all_lanes((magnitude(ratio) < ROUNDER / 8) & is_finite(b))) {
    Vec quotient = (ratio + ROUNDER) - ROUNDER, rest = SIMD_FLOAT(fnmadd)(quotient, b, a);
    Mask wrong_side = (rest != 0) & ((rest < 0) ^ (b < 0));
    return want_quotient ? quotient - truth(wrong_side) : rest + zero_unless(wrong_side, b);
  }
#endif
  return by_lane(want_quotient ? floored_quotient : floored_remainder, a, b);
}

#else

ALWAYS_INLINE Mask is_finite(Vec x) { return ~is_nan(x); }

/* The ops refuse a divisor of 0. Dividing the most negative number by -1 would trap. */
static Element floored_quotient(Element dividend, Element divisor) {
  int64_t a = dividend, b = divisor;
  if (b == 0 || b == -1) return (Element)(a * b);
  return (Element)(a / b - (a % b != 0 && (a < 0) != (b < 0)));
}

static Element floored_remainder(Element a, Element b) {
  return (Element)(a - floored_quotient(a, b) * b);
}

static Element integer_power(Element base, Element exponent) {
  int64_t x = base, k = exponent, result = 1;
  if (k < 0) return (Element)(x == 1 || x == -1 ? (k & 1 ? x : 1) : 0);
  for (; k > 0; k /= 2, x *= x)
    if (k & 1) result *= x;
  return (Element)result;
}

ALWAYS_INLINE Vec vpow(Vec a, Vec b) { return by_lane(integer_power, a, b); }

ALWAYS_INLINE Vec divide_floored(bool want_quotient, Vec a, Vec b) {
  return by_lane(want_quotient ? floored_quotient : floored_remainder, a, b);
}

#endif
