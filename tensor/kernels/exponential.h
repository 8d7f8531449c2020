/* exp, which softmax and most activations need. It is inline because a call of libmvec spills every
 * vector register, and goes lane by lane for -inf and subnormals. */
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

/* Taylor's series for exp. Even and odd powers are summed apart, which halves the wait. */
ALWAYS_INLINE Vec exp_series(Vec r) {
  double factorial = 1;
  UNROLLED
  for (int n = 2; n < EXP_TERMS; n++) factorial *= n;
  Vec square = r * r, sums[2];
  UNROLLED
  for (int n = EXP_TERMS - 1; n >= 2; factorial /= n--) {
    Vec term = splat(CONSTANT(1 / factorial));
    sums[n % 2] = n + 2 >= EXP_TERMS ? term : sums[n % 2] * square + term;
  }
  return 1 + (r + square * (sums[1] * r + sums[0]));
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

/* exp(x) = 2^k exp(r), with |r| <= ln(2) / 2, where the series is short. Lanes that come to 0,
 * as half of a masked attention row does, stay out of it, since an underflow can be slow. */
ALWAYS_INLINE Vec vexp(Vec x) {
  Mask matters = ~(x < EXP_IS_ZERO_BELOW);
  x = zero_unless(matters, at_most(x, splat(-EXP_IS_ZERO_BELOW)));
  Vec k = (x * CONSTANT(M_LOG2E) + ROUNDER) - ROUNDER, r = x - k * LN2_HIGH - k * LN2_LOW;
  return zero_unless(matters, times_power_of_two(exp_series(r), k));
}
