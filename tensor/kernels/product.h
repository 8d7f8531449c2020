/* Small and thin matrix products, for which OpenBLAS spends as long packing as multiplying. A tile
 * of c stays in registers; a is read where it lies, and so is b if its rows are contiguous. */
#pragma once

#include "tensor/kernels/convert.h"
#include "tensor/kernels/reduce.h"

enum {
  TILE_ROWS = 6,
  TILE_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, /* what the registers allow */
  TILE_COLUMNS = TILE_VECTORS * LANES,
  PANEL_DEPTH = VECTOR_BYTES == 64 ? 128 : 256, /* a panel of b fits the first-level cache */
  PACK_ABOVE_ROWS = 48,                         /* then copying a panel pays for itself */
};

/* Up to TILE_COLUMNS columns of the product. The rows of b and c are contiguous; b's fill whole
 * vectors. */
typedef struct {
  int64_t columns, depth;
  Matrix a, b, c;
  Matrix start; /* what the product is added to, if it has data */
  Element scale;
} Panel;

ALWAYS_INLINE void store_sum(Element *to, int64_t count, Vec v, const Element *start,
                             bool repeated) {
  store(to, count, !start ? v : repeated ? v + *start : v + load(start, count));
}

ALWAYS_INLINE void multiply_tile(int rows, int vectors, const Panel *p, int64_t first_row) {
  const int64_t a_rows = p->a.row_stride, a_step = p->a.column_stride, b_step = p->b.row_stride;
  const Element *a = matrix_from(p->a, first_row, 0).data, *b = p->b.data;
  Vec sums[TILE_ROWS][TILE_VECTORS] = {0};
#pragma GCC unroll 2
  for (int64_t k = p->depth; k > 0; k--, a += a_step, b += b_step)
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
      for (int64_t v = 0; v < vectors; v++)
        sums[r][v] += a[r * a_rows] * load(b + v * LANES, LANES);

  const int64_t c_rows = p->c.row_stride, last = p->columns - (vectors - 1) * (int64_t)LANES;
  const Element scale = p->scale;
  const Matrix start = p->start;
  Element *c = matrix_from(p->c, first_row, 0).data;
#pragma GCC unroll 6
  for (int r = 0; r < rows; r++, c += c_rows)
#pragma GCC unroll 4
    for (int64_t v = 0; v < vectors; v++) {
      const Element *from = start.data ? matrix_from(start, first_row + r, v * LANES).data : NULL;
      if (v == vectors - 1 && UNLIKELY(last < LANES))
        store_sum(c + v * LANES, last & (LANES - 1), scale * sums[r][v], from,
                  !start.column_stride);
      else
        store_sum(c + v * LANES, LANES, scale * sums[r][v], from, !start.column_stride);
    }
}

/* The last two tiles share their rows evenly: under four, a tile waits for its own sums. */
ALWAYS_INLINE void multiply_tiles(int vectors, const Panel *p, int64_t rows) {
  for (int64_t row = 0, count; row < rows; row += count) {
    int64_t left = rows - row;
    count = left <= TILE_ROWS ? left : left <= TILE_ROWS + 3 ? (left + 1) / 2 : TILE_ROWS;
    if (LIKELY(count == 6))
      multiply_tile(6, vectors, p, row);
    else if (count == 5)
      multiply_tile(5, vectors, p, row);
    else if (count == 4)
      multiply_tile(4, vectors, p, row);
    else if (count == 3)
      multiply_tile(3, vectors, p, row);
    else if (count == 2)
      multiply_tile(2, vectors, p, row);
    else
      multiply_tile(1, vectors, p, row);
  }
}

__attribute__((noinline)) static void multiply_panel(const Panel *p, int64_t rows) {
  if (p->columns <= LANES)
    multiply_tiles(1, p, rows);
  else if (p->columns <= 2 * (int64_t)LANES)
    multiply_tiles(2, p, rows);
  else if (p->columns <= 3 * (int64_t)LANES)
    multiply_tiles(MIN(3, TILE_VECTORS), p, rows);
  else
    multiply_tiles(TILE_VECTORS, p, rows);
}

/* For a c whose rows are not contiguous, a few rows at a time go through a buffer. */
static void multiply_across(const Panel *whole, int64_t rows) {
  _Alignas(VECTOR_BYTES) Element buffer[PACK_ABOVE_ROWS * TILE_COLUMNS];
  Panel p = *whole;
  p.c = (Matrix){buffer, TILE_COLUMNS, 1};
  for (int64_t first = 0; first < rows; first += PACK_ABOVE_ROWS) {
    int64_t count = MIN(PACK_ABOVE_ROWS, rows - first);
    Matrix c = matrix_from(whole->c, first, 0);
    p.a = matrix_from(whole->a, first, 0);
    if (whole->start.data) p.start = matrix_from(whole->start, first, 0);
    if (p.start.data && p.start.column_stride > 1) {
      copy_elements(count, p.columns, p.c, p.start);
      p.start = p.c;
    }
    multiply_panel(&p, count);
    copy_elements(p.columns, count, transposed(c), transposed(p.c));
  }
}

static Matrix packed_panel(Element *buffer, Matrix b, int64_t depth, int64_t columns) {
  Matrix packed = {buffer, TILE_COLUMNS, 1};
  for (int64_t k = 0; k < depth && (b.column_stride == 1 || columns < TILE_COLUMNS); k++)
    FOR_VECTORS(columns, {
      store(buffer + k * TILE_COLUMNS + i, LANES,
            b.column_stride == 1 ? load((Element *)b.data + k * b.row_stride + i, n) : (Vec){0});
    });
  if (b.column_stride != 1) copy_elements(depth, columns, packed, b);
  return packed;
}

static void matrix_times_vector(const Gemm *g) {
  const Element *b = g->b.data;
  for (int64_t row = 0; row < g->m; row++) {
    const Element *a = matrix_from(g->a, row, 0).data;
    Element *c = matrix_from(g->c, row, 0).data;
    Element sum = (Element)g->scale * SUM_OVER(g->k, load(a + i, n) * load(b + i, n));
    *c = g->bias.data    ? sum + *(Element *)matrix_from(g->bias, row, 0).data
         : g->accumulate ? *c + sum
                         : sum;
  }
}

static void multiply_as_given(const Gemm *g) {
  if (g->n == 1 && g->k >= LANES && g->a.column_stride == 1 && g->b.row_stride == 1) {
    matrix_times_vector(g);
    return;
  }
  _Alignas(VECTOR_BYTES) Element buffer[PANEL_DEPTH * TILE_COLUMNS];
  for (int64_t k = 0; k < g->k; k += PANEL_DEPTH)
    for (int64_t column = 0; column < g->n; column += TILE_COLUMNS) {
      Panel p = {MIN(TILE_COLUMNS, g->n - column), MIN(PANEL_DEPTH, g->k - k),
                 matrix_from(g->a, 0, k),          matrix_from(g->b, k, column),
                 matrix_from(g->c, 0, column),     .scale = (Element)g->scale};
      if (k == 0 && g->bias.data)
        p.start = matrix_from(g->bias, 0, column);
      else if (k > 0 || g->accumulate)
        p.start = p.c;
      if (p.b.column_stride != 1 || p.columns % LANES ||
          (g->m > PACK_ABOVE_ROWS && p.b.row_stride > TILE_COLUMNS))
        p.b = packed_panel(buffer, p.b, p.depth, p.columns);
      (p.c.column_stride == 1 ? multiply_panel : multiply_across)(&p, g->m);
    }
}

/* Rough cycles: the multiplications, transposing b, and scattering c. */
static int64_t cycles_as_given(const Gemm *g) {
  if (g->n == 1 && g->a.column_stride == 1 && g->b.row_stride == 1)
    return g->m * (g->k / LANES + 6);
  return g->m * g->k * divide_up(g->n, LANES) / 2 + (g->b.column_stride != 1) * g->k * g->n / 2 +
         (g->c.column_stride != 1) * g->m * g->n * divide_up(g->k, PANEL_DEPTH);
}

/* c = a b is also c' = b' a'. */
static void multiply(const Gemm *g) {
  Gemm flipped = {g->dtype,
                  g->n,
                  g->m,
                  g->k,
                  transposed(g->b),
                  transposed(g->a),
                  transposed(g->c),
                  g->accumulate,
                  g->scale,
                  transposed(g->bias)};
  multiply_as_given(cycles_as_given(&flipped) < cycles_as_given(g) ? &flipped : g);
}
