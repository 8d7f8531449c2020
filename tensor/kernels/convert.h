/* Copies between any strides and from any type. The compiler vectorises the contiguous loops. */
#pragma once

#include "tensor/kernels/vector.h"

#if defined(ELEMENT_u8)
#define CONVERTED(value) ((value) != 0)
#elif defined(ELEMENT_i64)
/* C leaves NaN and large values undefined; this gives what the hardware does. */
ALWAYS_INLINE int64_t truncated(double value) {
  return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
}
#define CONVERTED(value) \
  _Generic(value, float : truncated(value), double : truncated(value), default : (value))
#else
#define CONVERTED(value) ((Element)(value))
#endif

#define DEFINE_CONVERT(name, From)                                               \
  static void name(int64_t rows, int64_t columns, Matrix to, Matrix from) {      \
    for (int64_t row = 0; row < rows; row++) {                                   \
      Element *restrict out = (Element *)to.data + row * to.row_stride;          \
      const From *restrict in = (const From *)from.data + row * from.row_stride; \
      if (to.column_stride == 1 && from.column_stride == 1) {                    \
        for (int64_t i = 0; i < columns; i++) out[i] = CONVERTED(in[i]);         \
      } else if (to.column_stride == 1 && from.column_stride == 0) {             \
        Vec value = splat(CONVERTED(in[0]));                                     \
        FOR_VECTORS(columns, { store(out + i, n, value); });                     \
      } else {                                                                   \
        for (int64_t i = 0; i < columns; i++)                                    \
          out[i * to.column_stride] = CONVERTED(in[i * from.column_stride]);     \
      }                                                                          \
    }                                                                            \
  }

DEFINE_CONVERT(convert_f32, float)
DEFINE_CONVERT(convert_f64, double)
DEFINE_CONVERT(convert_i64, int64_t)
DEFINE_CONVERT(convert_bool, uint8_t)
