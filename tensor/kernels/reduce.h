/* Sums, maxima and minima. Long runs are halved recursively, so a sum's rounding error grows with
 * the logarithm of its length. */
#pragma once

#include "tensor/kernels/vector.h"

enum { ROW_LEAF = 2048, COLUMN_LEAF = 64, STRIP = 4096 / sizeof(Element) };

ALWAYS_INLINE Vec merge(Reduction kind, Vec a, Vec b) {
  return kind == REDUCE_MAX ? maximum(a, b) : kind == REDUCE_MIN ? minimum(a, b) : a + b;
}

ALWAYS_INLINE Vec absorb(Reduction kind, Vec total, Vec x) {
  return kind == REDUCE_SQUARES ? total + x * x : merge(kind, total, x);
}

/* A value that changes nothing, given any one of the elements. */
ALWAYS_INLINE Element neutral(Reduction kind, const Element *x) {
  return kind == REDUCE_MAX || kind == REDUCE_MIN ? *x : 0;
}

ALWAYS_INLINE Vec row_leaf(Reduction kind, int64_t length, const Element *x) {
  Element filler = neutral(kind, x);
  Vec total[4] = {splat(filler), splat(filler), splat(filler), splat(filler)};
  for (; length >= 4 * (int64_t)LANES; length -= 4 * (int64_t)LANES)
    for (int j = 0; j < 4; j++, x += LANES) total[j] = absorb(kind, total[j], load(x, LANES));
  FOR_VECTORS(length, { total[0] = absorb(kind, total[0], load_or(x + i, n, filler)); });
  return merge(kind, merge(kind, total[0], total[1]), merge(kind, total[2], total[3]));
}

ALWAYS_INLINE void column_leaf(Reduction kind, int64_t rows, int64_t columns, int64_t row_stride,
                               Vec *total, const Element *x) {
  FOR_VECTORS(columns, {
    bool extreme = kind == REDUCE_MAX || kind == REDUCE_MIN;
    total[i / LANES] = extreme ? load(x + i, n) : (Vec){0};
  });
  int64_t row = 0;
  for (; row + 4 <= rows; row += 4, x += 4 * row_stride)
    FOR_VECTORS(columns, {
      Vec v = total[i / LANES];
      for (int j = 0; j < 4; j++) v = absorb(kind, v, load(x + j * row_stride + i, n));
      total[i / LANES] = v;
    });
  for (; row < rows; row++, x += row_stride)
    FOR_VECTORS(columns, { total[i / LANES] = absorb(kind, total[i / LANES], load(x + i, n)); });
}

/* Calls an inline function with `kind` as a constant, so that its loops have no branch on it. */
#define SPECIALISED(function, kind, ...)                              \
  ((kind) == REDUCE_SUM       ? function(REDUCE_SUM, __VA_ARGS__)     \
   : (kind) == REDUCE_SQUARES ? function(REDUCE_SQUARES, __VA_ARGS__) \
   : (kind) == REDUCE_MAX     ? function(REDUCE_MAX, __VA_ARGS__)     \
                              : function(REDUCE_MIN, __VA_ARGS__))

static Vec long_row(Reduction kind, int64_t length, const Element *x) {
  if (length <= ROW_LEAF) return SPECIALISED(row_leaf, kind, length, x);
  int64_t half = divide_up(length / 2, ROW_LEAF / 2) * (ROW_LEAF / 2);
  return merge(kind, long_row(kind, half, x), long_row(kind, length - half, x + half));
}

ALWAYS_INLINE Element reduce_row(Reduction kind, int64_t length, const Element *x) {
  Vec v = length <= ROW_LEAF ? row_leaf(kind, length, x) : long_row(kind, length, x);
  return kind == REDUCE_MAX   ? fold_lanes(v, maximum)
         : kind == REDUCE_MIN ? fold_lanes(v, minimum)
                              : sum_lanes(v);
}

ALWAYS_INLINE void each_row(Reduction kind, int64_t rows, int64_t length, Element *out,
                            const Element *x) {
  for (int64_t row = 0; row < rows; row++) out[row] = reduce_row(kind, length, x + row * length);
}

static void reduce_rows(Reduction kind, int64_t rows, int64_t length, void *out, const void *x) {
  SPECIALISED(each_row, kind, rows, length, out, x);
}

static void column_strip(Reduction kind, int64_t rows, int64_t columns, int64_t row_stride,
                         Vec *total, const Element *x) {
  if (rows <= COLUMN_LEAF) {
    SPECIALISED(column_leaf, kind, rows, columns, row_stride, total, x);
    return;
  }
  int64_t half = divide_up(rows / 2, COLUMN_LEAF / 2) * (COLUMN_LEAF / 2);
  Vec rest[STRIP / LANES];
  column_strip(kind, half, columns, row_stride, total, x);
  column_strip(kind, rows - half, columns, row_stride, rest, x + half * row_stride);
  for (int64_t v = 0; v * LANES < columns; v++) total[v] = merge(kind, total[v], rest[v]);
}

static void reduce_columns(Reduction kind, int64_t rows, int64_t columns, int64_t row_stride,
                           void *out, const void *x) {
  for (int64_t first = 0; first < columns; first += STRIP) {
    int64_t width = MIN(STRIP, columns - first);
    Vec total[STRIP / LANES];
    column_strip(kind, rows, width, row_stride, total, (const Element *)x + first);
    memcpy((Element *)out + first, total, (size_t)width * sizeof(Element));
  }
}

/* The sum of a vector expression in `i` and `n`, as in FOR_VECTORS. A long row goes in blocks, to
 * stay accurate. */
#define SUM_OVER(length, term)                                                           \
  ({                                                                                     \
    double blocks = 0;                                                                   \
    for (int64_t first = 0; first < (length); first += ROW_LEAF) {                       \
      Vec sum = {0};                                                                     \
      FOR_VECTORS_FROM(first, MIN(first + ROW_LEAF, length), { sum += only(n, term); }); \
      blocks += sum_lanes(sum);                                                          \
    }                                                                                    \
    (Element) blocks;                                                                    \
  })
