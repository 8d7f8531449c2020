/* Sums, maxima and minima. Long runs are halved recursively, so a sum's rounding error grows with
 * the logarithm of its length. */
#pragma once

#include "tensor/kernels/vector.h"

enum { ROW_LEAF = 2048, COLUMN_LEAF = 64, STRIP = 8192 / sizeof(Element) };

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

ALWAYS_INLINE void absorb_rows(Reduction kind, int rows, bool first, int64_t columns,
                               int64_t row_stride, Element *total, const Element *x) {
  FOR_VECTORS(columns, {
    bool extreme = kind == REDUCE_MAX || kind == REDUCE_MIN;
    Vec v = !first ? load(total + i, n) : extreme ? load(x + i, n) : (Vec){0};
    UNROLLED
    for (int j = 0; j < rows; j++) v = absorb(kind, v, load(x + j * row_stride + i, n));
    store(total + i, n, v);
  });
}

/* The first pass takes what is over, and the others four rows each. */
ALWAYS_INLINE void column_leaf(Reduction kind, int64_t rows, int64_t columns, int64_t row_stride,
                               Element *total, const Element *x) {
  int64_t row = (rows - 1) % 4 + 1;
  UNROLLED
  for (int over = 1; over <= 4; over++)
    if (row == over) absorb_rows(kind, over, true, columns, row_stride, total, x);
  for (; row < rows; row += 4)
    absorb_rows(kind, 4, false, columns, row_stride, total, x + row * row_stride);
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
                         Element *total, const Element *x) {
  if (rows <= COLUMN_LEAF) {
    SPECIALISED(column_leaf, kind, rows, columns, row_stride, total, x);
    return;
  }
  int64_t half = divide_up(rows / 2, COLUMN_LEAF / 2) * (COLUMN_LEAF / 2);
  _Alignas(VECTOR_BYTES) Element rest[STRIP];
  column_strip(kind, half, columns, row_stride, total, x);
  column_strip(kind, rows - half, columns, row_stride, rest, x + half * row_stride);
  FOR_VECTORS(columns,
              { store(total + i, n, merge(kind, load(total + i, n), load(rest + i, n))); });
}

static void reduce_columns(Reduction kind, int64_t rows, int64_t columns, int64_t row_stride,
                           void *out, const void *x) {
  for (int64_t first = 0; first < columns; first += STRIP)
    column_strip(kind, rows, MIN(STRIP, columns - first), row_stride, (Element *)out + first,
                 (const Element *)x + first);
}

/* The sum of a vector expression in `i` and `n`, as in FOR_VECTORS. A long row goes in blocks, to
 * stay accurate, and in four running sums, to keep the adders busy. */
#define SUM_OVER(length, term)                                        \
  ({                                                                  \
    double blocks = 0;                                                \
    for (int64_t done = 0; done < (length);) {                        \
      const int64_t end = MIN(done + ROW_LEAF, length);               \
      Vec sums[4] = {0};                                              \
      while (done + 4 * (int64_t)LANES <= end) {                      \
        UNROLLED for (int j = 0; j < 4; j++, done += LANES) {         \
          const int64_t i = done, n = LANES;                          \
          sums[j] += (term);                                          \
        }                                                             \
      }                                                               \
      FOR_VECTORS_FROM(done, end, { sums[0] += only(n, term); });     \
      blocks += sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])); \
      done = end;                                                     \
    }                                                                 \
    (Element) blocks;                                                 \
  })

/* Each pass over a short row waits for the sum from the pass before. So the statements take `batch`
 * rows from row `first`, at most LANES and few enough to stay in cache, one pass at a time. */
#define FOR_ROW_BATCHES(rows, length, ...)                                                      \
  for (int64_t first = 0, most = MAX(MIN(ROW_LEAF / MAX(length, 1), LANES), 1); first < (rows); \
       first += most) {                                                                         \
    const int64_t batch = MIN(most, (rows)-first);                                              \
    __VA_ARGS__                                                                                 \
  }
