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

#if IS_FLOAT
enum { SQUARE = 16 / sizeof(Element) };

ALWAYS_INLINE void transpose_square(Element *to, int64_t to_stride, const Element *from,
                                    int64_t from_stride) {
#ifdef ELEMENT_f32
  __m128 rows[SQUARE];
  for (int i = 0; i < SQUARE; i++) rows[i] = _mm_loadu_ps(from + i * from_stride);
  _MM_TRANSPOSE4_PS(rows[0], rows[1], rows[2], rows[3]);
  for (int i = 0; i < SQUARE; i++) _mm_storeu_ps(to + i * to_stride, rows[i]);
#else
  __m128d first = _mm_loadu_pd(from), second = _mm_loadu_pd(from + from_stride);
  _mm_storeu_pd(to, _mm_unpacklo_pd(first, second));
  _mm_storeu_pd(to + to_stride, _mm_unpackhi_pd(first, second));
#endif
}

#ifdef ELEMENT_f32
#define CONVERT_SAME_TYPE convert_f32
#else
#define CONVERT_SAME_TYPE convert_f64
#endif

/* The last vector overlaps the one before, in place of a scalar tail. */
static void copy_short_rows(int64_t rows, int64_t columns, Matrix to, Matrix from) {
  for (int64_t row = 0, last = columns - LANES; row < rows; row++) {
    Element *out = matrix_from(to, row, 0).data;
    const Element *in = matrix_from(from, row, 0).data;
    for (int64_t i = 0; i < columns; i += LANES)
      store(out + MIN(i, last), LANES, load(in + MIN(i, last), LANES));
  }
}

/* The conversion from this type itself, which transposes in small squares. */
static void copy_elements(int64_t rows, int64_t columns, Matrix to, Matrix from) {
  if (to.column_stride == 1 && from.column_stride == 1 && columns >= LANES &&
      columns <= 8 * (int64_t)LANES) {
    copy_short_rows(rows, columns, to, from);
    return;
  }
  if (to.column_stride != 1 || from.row_stride != 1 || from.column_stride <= 1) {
    CONVERT_SAME_TYPE(rows, columns, to, from);
    return;
  }
  int64_t whole_rows = rows / SQUARE * SQUARE, whole_columns = columns / SQUARE * SQUARE;
  for (int64_t column = 0; column < whole_columns; column += SQUARE)
    for (int64_t row = 0; row < whole_rows; row += SQUARE)
      transpose_square(matrix_from(to, row, column).data, to.row_stride,
                       matrix_from(from, row, column).data, from.column_stride);
  if (whole_columns < columns)
    CONVERT_SAME_TYPE(whole_rows, columns - whole_columns, matrix_from(to, 0, whole_columns),
                      matrix_from(from, 0, whole_columns));
  CONVERT_SAME_TYPE(rows - whole_rows, columns, matrix_from(to, whole_rows, 0),
                    matrix_from(from, whole_rows, 0));
}
#endif
