/* The element type and vector width of this compilation, and the few operations on them that C has
 * no operator for. The build defines one ELEMENT_ macro and VECTOR_BYTES. */
#pragma once

#include "tensor/kernels.h"
#include "tensor/storage.h"

#include <immintrin.h>
#include <string.h>

#define JOIN_NOW(a, b, c) a##b##c
#define JOIN(a, b, c) JOIN_NOW(a, b, c)

#if defined(ELEMENT_f32)
typedef float Element;
typedef int32_t Bits;
#define PACKED ps
#define IS_FLOAT 1
#elif defined(ELEMENT_f64)
typedef double Element;
typedef int64_t Bits;
#define PACKED pd
#define IS_FLOAT 1
#elif defined(ELEMENT_i64)
typedef int64_t Element;
typedef int64_t Bits;
#define IS_FLOAT 0
#else
typedef uint8_t Element;
typedef int8_t Bits;
#define IS_FLOAT 0
#endif

#if VECTOR_BYTES == 64
#define SIMD(name) JOIN(_mm512, _, name)
typedef __m512i Register;
#elif VECTOR_BYTES == 32
#define SIMD(name) JOIN(_mm256, _, name)
typedef __m256i Register;
#else
#define SIMD(name) JOIN(_mm, _, name)
typedef __m128i Register;
#endif
#define SIMD_FLOAT(name) SIMD(JOIN(name, _, PACKED))

/* For a loop whose count is a constant only after inlining, so that its arrays become registers. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 64")
#endif

/* Keeps the compiler from working out ahead of time, in registers that it lacks, all that follows
 * from a variable. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

enum { LANES = VECTOR_BYTES / sizeof(Element) };

typedef Element Vec __attribute__((vector_size(VECTOR_BYTES)));
typedef Bits Mask __attribute__((vector_size(VECTOR_BYTES))); /* all ones or all zeros per lane */

ALWAYS_INLINE int64_t whole_vectors(int64_t count) { return (count + LANES - 1) & -(int64_t)LANES; }

ALWAYS_INLINE Vec splat(Element value) { return value - (Vec){0}; }

ALWAYS_INLINE Vec choose(Mask mask, Vec a, Vec b) {
#if IS_FLOAT && VECTOR_BYTES == 32
  return SIMD_FLOAT(blendv)(b, a, (Vec)mask);
#else
  return (Vec)((mask & (Mask)a) | (~mask & (Mask)b));
#endif
}

ALWAYS_INLINE Vec zero_unless(Mask mask, Vec a) { return (Vec)(mask & (Mask)a); }
ALWAYS_INLINE Vec truth(Mask mask) { return zero_unless(mask, splat(1)); }

ALWAYS_INLINE Mask first_lanes(int64_t count) {
  static const Bits ones_then_zeros[2 * LANES] = {[0 ... LANES - 1] = -1};
  Mask mask;
  memcpy(&mask, ones_then_zeros + LANES - count, sizeof mask);
  return mask;
}

/* `count` is 1 to LANES. Missing lanes read as 0, and no memory past them is touched. */
ALWAYS_INLINE Vec load(const Element *from, int64_t count) {
  Vec v = {0};
  if (count == LANES) {
    memcpy(&v, from, sizeof v);
    return v;
  }
#if IS_FLOAT && VECTOR_BYTES == 64
  return SIMD_FLOAT(maskz_loadu)((1U << count) - 1, from);
#elif IS_FLOAT && VECTOR_BYTES == 32
  return SIMD_FLOAT(maskload)(from, (Register)first_lanes(count));
#else
  memcpy(&v, from, (size_t)count * sizeof(Element));
  return v;
#endif
}

ALWAYS_INLINE Vec load_or(const Element *from, int64_t count, Element filler) {
  Vec v = load(from, count);
  return count == LANES ? v : choose(first_lanes(count), v, splat(filler));
}

ALWAYS_INLINE void store(Element *to, int64_t count, Vec v) {
  if (count == LANES) {
    memcpy(to, &v, sizeof v);
    return;
  }
#if IS_FLOAT && VECTOR_BYTES == 64
  SIMD_FLOAT(mask_storeu)(to, (1U << count) - 1, v);
#else
  Element lanes[LANES]; /* AVX2's masked store is slow on AMD */
  memcpy(lanes, &v, sizeof v);
  const Element *from = lanes;
  UNROLLED
  for (int part = LANES / 2; part > 0; part /= 2)
    if (count & part) {
      memcpy(to, from, (size_t)part * sizeof(Element));
      to += part;
      from += part;
    }
#endif
}

/* Zeroes the lanes past `count`. */
ALWAYS_INLINE Vec only(int64_t count, Vec v) {
  return count == LANES ? v : zero_unless(first_lanes(count), v);
}

/* Runs the statements for each vector of an array: `i` is its first element and `n` its length,
 * which is a constant in all but the last. */
#define FOR_VECTORS(count, ...) FOR_VECTORS_FROM(0, count, __VA_ARGS__)
#define FOR_VECTORS_FROM(begin, end, ...)        \
  do {                                           \
    int64_t i = (begin);                         \
    for (; i + LANES <= (end); i += LANES) {     \
      const int64_t n = LANES;                   \
      __VA_ARGS__                                \
    }                                            \
    if (i < (end)) {                             \
      const int64_t n = ((end)-i) & (LANES - 1); \
      __VA_ARGS__                                \
    }                                            \
  } while (0)

#if IS_FLOAT
// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
ALWAYS_INLINE Mask is_nan(Vec v) { return v != v; }
#else
ALWAYS_INLINE Mask is_nan(Vec v) { return (void)v, (Mask){0}; }
#endif

#if IS_FLOAT
/* One instruction; NaN in x passes on, NaN in the limit does not. */
ALWAYS_INLINE Vec at_least(Vec x, Vec limit) { return SIMD_FLOAT(max)(limit, x); }
ALWAYS_INLINE Vec at_most(Vec x, Vec limit) { return SIMD_FLOAT(min)(limit, x); }
#else
ALWAYS_INLINE Vec at_least(Vec x, Vec limit) { return choose(limit > x, limit, x); }
ALWAYS_INLINE Vec at_most(Vec x, Vec limit) { return choose(limit < x, limit, x); }
#endif

/* These two pass any NaN on. */
ALWAYS_INLINE Vec maximum(Vec a, Vec b) { return choose(is_nan(a), a, at_least(b, a)); }
ALWAYS_INLINE Vec minimum(Vec a, Vec b) { return choose(is_nan(a), a, at_most(b, a)); }

/* Combines the lanes pairwise, by halves, so that the order is fixed. */
ALWAYS_INLINE Element fold_lanes(Vec v, Vec (*combine)(Vec, Vec)) {
  UNROLLED
  for (int half = LANES / 2; half > 0; half /= 2) {
    Vec partner = v;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++) partner[lane] = v[lane ^ half];
    v = combine(v, partner);
  }
  return v[0];
}

#ifdef ELEMENT_u8
ALWAYS_INLINE Vec plus(Vec a, Vec b) { return a | b; }
#else
ALWAYS_INLINE Vec plus(Vec a, Vec b) { return a + b; }
#endif

ALWAYS_INLINE Element sum_lanes(Vec v) { return fold_lanes(v, plus); }

/* A Peak watches the values that a kernel writes, at two instructions a vector. Magnitudes order
 * like their bits, with Inf and NaN on top, and the leading 16 bits are enough for a bound. */
typedef Vec Peak;

#if IS_FLOAT
ALWAYS_INLINE Vec magnitude(Vec v) { return (Vec)((Mask)v & ~(Mask)splat((Element)-0.0)); }

ALWAYS_INLINE void watch(Peak *peak, int64_t count, Vec v) {
  Mask leading = (Mask)only(count, v) & ((Bits)0x7fff << (8 * sizeof(Bits) - 16));
  *peak = (Vec)SIMD(max_epi16)((Register)*peak, (Register)leading);
}

ALWAYS_INLINE bool all_lanes(Mask mask) {
#if VECTOR_BYTES == 64
  return _mm512_movepi8_mask((Register)mask) == UINT64_MAX;
#else
  return SIMD_FLOAT(movemask)((Vec)mask) == (1 << LANES) - 1;
#endif
}

ALWAYS_INLINE double bound_of(Peak peak) {
  const Element usual = 0x1p16F;
  if (LIKELY(all_lanes(peak < usual))) return usual;
  if (!all_lanes(peak < INFINITY)) return BOUND_NON_FINITE;
  return 2.0 * fold_lanes(peak, maximum);
}
#else
ALWAYS_INLINE Vec magnitude(Vec v) { return choose(v < 0, -v, v); }
ALWAYS_INLINE void watch(Peak *peak, int64_t count, Vec v) { (void)peak, (void)count, (void)v; }
ALWAYS_INLINE double bound_of(Peak peak) { return (void)peak, 0; }
#endif

ALWAYS_INLINE void store_watched(Peak *peak, Element *to, int64_t count, Vec v) {
  watch(peak, count, v);
  store(to, count, v);
}

ALWAYS_INLINE Matrix matrix_from(Matrix matrix, int64_t row, int64_t column) {
  matrix.data = (Element *)matrix.data + row * matrix.row_stride + column * matrix.column_stride;
  return matrix;
}
