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

/* A vector of 16-byte pieces that lie `stride` elements apart. */
ALWAYS_INLINE Vec load_pieces(const Element *from, int64_t stride) {
#define PIECE(i) _mm_loadu_si128((const __m128i *)(from + (i)*stride))
#if VECTOR_BYTES == 64
  return (Vec)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(PIECE(1), PIECE(0))),
                                 _mm256_set_m128i(PIECE(3), PIECE(2)), 1);
#elif VECTOR_BYTES == 32
  return (Vec)_mm256_set_m128i(PIECE(1), PIECE(0));
#else
  return (void)stride, (Vec)PIECE(0);
#endif
}

/* Writes SQUARE rows of one vector. The shuffles transpose a square within each piece. */
ALWAYS_INLINE void transpose_squares(Element *to, int64_t to_stride, const Element *from,
                                     int64_t from_stride) {
  Vec in[SQUARE];
  for (int i = 0; i < SQUARE; i++)
    in[i] = load_pieces(from + i * from_stride, SQUARE * from_stride);
  for (int width = 1; width < SQUARE; width *= 2) {
    Vec out[SQUARE];
    for (int64_t i = 0; i < SQUARE / 2; i++) {
      out[2 * i] = SIMD_FLOAT(unpacklo)(in[i], in[i + SQUARE / 2]);
      out[2 * i + 1] = SIMD_FLOAT(unpackhi)(in[i], in[i + SQUARE / 2]);
    }
    for (int i = 0; i < SQUARE; i++) in[i] = out[i];
  }
  for (int i = 0; i < SQUARE; i++) store(to + i * to_stride, LANES, in[i]);
}

#ifdef ELEMENT_f32
#define CONVERT_SAME_TYPE convert_f32
#else
#define CONVERT_SAME_TYPE convert_f64
#endif

/* In a short row the last vector overlaps the one before, in place of a scalar tail. */
static void copy_rows(int64_t rows, int64_t columns, Matrix to, Matrix from) {
  for (int64_t row = 0, last = columns - LANES; row < rows; row++) {
    Element *out = matrix_from(to, row, 0).data;
    const Element *in = matrix_from(from, row, 0).data;
    if (columns > 8 * (int64_t)LANES)
      memcpy(out, in, (size_t)columns * sizeof *in);
    else if (columns < LANES)
      store(out, columns, load(in, columns));
    else
      for (int64_t i = 0; i < columns; i += LANES)
        store(out + MIN(i, last), LANES, load(in + MIN(i, last), LANES));
  }
}

/* The conversion from this type itself, which transposes in small squares. */
static void copy_elements(int64_t rows, int64_t columns, Matrix to, Matrix from) {
  if (to.column_stride == 1 && from.column_stride == 1) {
    copy_rows(rows, columns, to, from);
    return;
  }
  if (to.column_stride != 1 || from.row_stride != 1 || from.column_stride <= 1 || rows < SQUARE ||
      columns < LANES) {
    CONVERT_SAME_TYPE(rows, columns, to, from);
    return;
  }
  for (int64_t j = 0; j < columns; j += LANES)
    for (int64_t i = 0; i < rows; i += SQUARE) {
      int64_t row = MIN(i, rows - SQUARE), column = MIN(j, columns - LANES);
      transpose_squares((Element *)to.data + row * to.row_stride + column, to.row_stride,
                        (Element *)from.data + column * from.column_stride + row,
                        from.column_stride);
    }
}
#endif
