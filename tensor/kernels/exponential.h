/* exp, which softmax and most activations need. Inline it takes two thirds of the time of a call of
 * libmvec, which spills every vector register and goes lane by lane for -inf and subnormals. */
#pragma once

#include "tensor/kernels/vector.h"

#define CONSTANT(value) ((Element)(value))

/* ROUNDER: a sum with it is a whole number, held in the low bits. LN2_HIGH: short enough that its
 * multiples are exact. */
#ifdef ELEMENT_f32
enum { EXP_TERMS = 8, FRACTION_BITS = 23, EXPONENT_BIAS = 127 };
typedef uint32_t UnsignedBits;
#define ROUNDER 0x1.8p23F
#define EXP_IS_ZERO_BELOW (-104.0F)
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F
#else
enum { EXP_TERMS = 14, FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };
typedef uint64_t UnsignedBits;
#define ROUNDER 0x1.8p52
#define EXP_IS_ZERO_BELOW (-746.0)
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
#endif

/* The lowest power comes first. Even and odd powers are summed apart, which halves the wait. */
ALWAYS_INLINE Vec polynomial(Vec x, const Element *coefficients, int count) {
  Vec square = x * x, sums[2];
  UNROLLED
  for (int i = count - 1; i >= 0; i--)
    sums[i % 2] = i + 2 >= count ? splat(coefficients[i]) : sums[i % 2] * square + coefficients[i];
  return sums[1] * x + sums[0];
}

/* x 2^k, for a whole k that may be past the range of one exponent. */
ALWAYS_INLINE Vec times_power_of_two(Vec x, Vec k) {
#if VECTOR_BYTES == 64
  return SIMD_FLOAT(scalef)(x, k);
#else
  typedef UnsignedBits Exponents __attribute__((vector_size(VECTOR_BYTES)));
  Exponents both = (Exponents)(k + (ROUNDER + 2 * EXPONENT_BIAS)), half = both >> 1;
  return x * (Vec)(half << FRACTION_BITS) * (Vec)((both - half) << FRACTION_BITS);
#endif
}

/* exp(x) = 2^k exp(r), with |r| <= ln(2) / 2, where Taylor's series is short. Lanes that come to 0,
 * as half of a masked attention row does, stay out of it, since an underflow can be slow. */
ALWAYS_INLINE Vec vexp(Vec x) {
  static const Element inverse_factorials[] = {1,
                                               1,
                                               1. / 2,
                                               1. / 6,
                                               1. / 24,
                                               1. / 120,
                                               1. / 720,
                                               1. / 5040,
                                               1. / 40320,
                                               1. / 362880,
                                               1. / 3628800,
                                               1. / 39916800,
                                               1. / 479001600,
                                               1. / 6227020800};
  Mask matters = ~(x < EXP_IS_ZERO_BELOW);
  x = zero_unless(matters, at_most(x, splat(-EXP_IS_ZERO_BELOW)));
  Vec k = (x * CONSTANT(M_LOG2E) + ROUNDER) - ROUNDER, r = x - k * LN2_HIGH - k * LN2_LOW;
  Vec series = 1 + (r + r * r * polynomial(r, inverse_factorials + 2, EXP_TERMS - 2));
  return zero_unless(matters, times_power_of_two(series, k));
}
