/* Vector maths: glibc's libmvec, and the formulas that are too long for formulas.h. */
#pragma once

#include "tensor/kernels/vector.h"

#if IS_FLOAT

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
#define EXP_IS_ZERO_BELOW (-104.0F)
#else
#define LIBMVEC(signature) __asm__(ABI_F64 signature) __attribute__((const))
#define EXP_IS_ZERO_BELOW (-746.0)
#endif

Vec libmvec_exp(Vec) LIBMVEC("v_exp");
Vec vlog(Vec) LIBMVEC("v_log");
Vec vlog1p(Vec) LIBMVEC("v_log1p");
Vec vtanh(Vec) LIBMVEC("v_tanh");
Vec verf(Vec) LIBMVEC("v_erf");
Vec vsin(Vec) LIBMVEC("v_sin");
Vec vcos(Vec) LIBMVEC("v_cos");
Vec vacos(Vec) LIBMVEC("v_acos");
Vec vpow(Vec, Vec) LIBMVEC("vv_pow");

#define CONSTANT(value) ((Element)(value))

ALWAYS_INLINE Vec vsqrt(Vec x) { return SIMD_FLOAT(sqrt)(x); }

/* One instruction each; NaN in x passes on, NaN in the limit does not. */
ALWAYS_INLINE Vec at_least(Vec x, Vec limit) { return SIMD_FLOAT(max)(limit, x); }
ALWAYS_INLINE Vec at_most(Vec x, Vec limit) { return SIMD_FLOAT(min)(limit, x); }

/* libmvec takes a scalar path for -inf, which is half of every masked attention row. */
ALWAYS_INLINE Vec vexp(Vec x) {
  Mask matters = ~(x < EXP_IS_ZERO_BELOW);
  return zero_unless(matters, libmvec_exp(zero_unless(matters, x)));
}

#endif
