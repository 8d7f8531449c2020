/* Thin matrix products, for which OpenBLAS spends as long packing as multiplying. b is cut into
 * blocks that stay in cache, and a is read where it lies. */
#pragma once

#include "tensor/kernels/convert.h"
#include "tensor/kernels/reduce.h"
#include "tensor/kernels/tile.h"

enum {
  LARGE_BLOCK = 65536 / sizeof(Element), /* of b, in the second-level cache */
  SMALL_BLOCK = TILE_COLUMNS * (VECTOR_BYTES == 64 ? 128 : 256), /* in the first */
  USUAL_DEPTH = SMALL_BLOCK / TILE_COLUMNS,
  MAX_DEPTH = 1024, /* bounds the rounding error of one running sum */
  SHALLOW_DEPTH = 64,
  BAND_ROWS = 1100,     /* of a and c, which each block of b passes over again */
  PACK_ABOVE_ROWS = 48, /* then copying b pays for itself */
  ACROSS_ROWS = 48,
  ACROSS_COLUMNS = 256 / sizeof(Element),
};

/* c = start + a b. The rows of b and c are contiguous. */
typedef struct {
  int64_t rows, columns, depth;
  Matrix a, b, c;
  Matrix start; /* may have no data */
  bool packed;  /* b lies as panels a tile wide, one after another */
} Block;

static void multiply_block(const Block *given) {
  static const Vec zeros[TILE_VECTORS];
  const Block block = *given;
  const Matrix start =
      block.start.data && block.start.column_stride ? block.start : (Matrix){(void *)zeros};
  /* Columns of a that lie far apart evict each other, so a wide block gathers them first. */
  _Alignas(VECTOR_BYTES) Element strip[SHALLOW_DEPTH][MAX(LANES, 8)];
  bool gathers = block.a.column_stride != 1 && block.a.row_stride == 1 &&
                 block.depth <= SHALLOW_DEPTH && block.columns >= 128;
  Tile tile = {.depth = block.depth,
               gathers ? COUNT_OF(*strip) : block.a.column_stride,
               block.a.row_stride,
               block.b.row_stride,
               block.c.row_stride,
               start.row_stride,
               block.start.row_stride};
  for (int64_t row = 0, rows; row < block.rows; row += rows) {
    rows = tile_height(block.rows - row, block.columns);
    const Element *a = matrix_from(block.a, row, 0).data;
    for (int64_t k = 0; gathers && k < block.depth; k++, a += block.a.column_stride)
      FOR_VECTORS(rows, { store(strip[k] + i, LANES, load(a + i, n)); });
    tile.a = gathers ? *strip : a;
    if (block.start.data && !block.start.column_stride)
      tile.biases = matrix_from(block.start, row, 0).data;
    for (int64_t column = 0; column < block.columns; column += TILE_COLUMNS) {
      tile.columns = MIN(TILE_COLUMNS, block.columns - column);
      tile.b = (Element *)block.b.data + column * (block.packed ? block.depth : 1);
      if (block.packed) tile.b_rows = whole_vectors(tile.columns);
      tile.c = (Element *)block.c.data + row * block.c.row_stride + column;
      tile.start = matrix_from(start, row, column).data;
      multiply_tile[rows](&tile);
    }
  }
}

/* For a c whose rows are not contiguous, a few rows at a time go through a buffer. */
static void multiply_across(const Block *whole) {
  _Alignas(VECTOR_BYTES) Element buffer[ACROSS_ROWS * ACROSS_COLUMNS];
  Block part = *whole;
  part.c = (Matrix){buffer, whole_vectors(part.columns), 1};
  for (int64_t first = 0; first < whole->rows; first += ACROSS_ROWS) {
    part.rows = MIN(ACROSS_ROWS, whole->rows - first);
    Matrix c = matrix_from(whole->c, first, 0);
    part.a = matrix_from(whole->a, first, 0);
    if (whole->start.data) part.start = matrix_from(whole->start, first, 0);
    if (part.start.data && part.start.column_stride > 1) {
      copy_elements(part.rows, part.columns, part.c, part.start);
      part.start = part.c;
    }
    multiply_block(&part);
    copy_elements(part.columns, part.rows, transposed(c), transposed(part.c));
  }
}

static void pack(Block *block, Element *buffer) {
  for (int64_t column = 0; column < block->columns; column += TILE_COLUMNS) {
    const int64_t columns = MIN(TILE_COLUMNS, block->columns - column), depth = block->depth;
    const Matrix from = matrix_from(block->b, 0, column),
                 panel = {buffer + column * depth, whole_vectors(columns), 1};
    if (from.column_stride == 1) {
      for (int64_t k = 0; k < depth; k++)
        FOR_VECTORS(columns, {
          store(matrix_from(panel, k, i).data, LANES,
                load((Element *)from.data + k * from.row_stride + i, n));
        });
      continue;
    }
    if (columns % LANES)
      memset(panel.data, 0, (size_t)(depth * panel.row_stride) * sizeof(Element));
    copy_elements(depth, columns, panel, from);
  }
  block->b.data = buffer;
  block->packed = true;
}

static void matrix_times_vector(const Gemm *g) {
  const Element *b = g->b.data;
  for (int64_t row = 0; row < g->m; row++) {
    const Element *a = matrix_from(g->a, row, 0).data;
    Element *c = matrix_from(g->c, row, 0).data;
    Element sum = SUM_OVER(g->k, load(a + i, n) * load(b + i, n));
    *c = g->bias.data    ? sum + *(Element *)matrix_from(g->bias, row, 0).data
         : g->accumulate ? *c + sum
                         : sum;
  }
}

/* A large block pays if a tile's rows of a stay in the first-level cache while it goes by. */
static void multiply_in_blocks(const Gemm *g) {
  _Alignas(MAX_VECTOR_BYTES) Element buffer[LARGE_BLOCK];
  bool packs =
      g->b.column_stride != 1 || (g->m > PACK_ABOVE_ROWS && g->b.row_stride > TILE_COLUMNS);
  bool large = packs && (g->a.column_stride == 1 || g->k <= SHALLOW_DEPTH);
  int64_t room = (large ? LARGE_BLOCK : SMALL_BLOCK) / TILE_COLUMNS, depth = g->k, width = g->n;
  if (depth > MAX_DEPTH || depth * divide_up(width, TILE_COLUMNS) > room) {
    int64_t deepest = MIN(MAX(room / divide_up(width, TILE_COLUMNS), USUAL_DEPTH), MAX_DEPTH);
    depth = divide_up(depth, divide_up(depth, deepest));
    width = room / depth * TILE_COLUMNS;
  }
  if (g->c.column_stride != 1) width = MIN(width, ACROSS_COLUMNS);
  for (int64_t k = 0; k < g->k; k += depth)
    for (int64_t column = 0, columns; column < g->n; column += columns) {
      columns = MIN(width, g->n - column);
      if (!packs && columns % LANES && columns > TILE_COLUMNS) /* only the ragged end is packed */
        columns -= columns % TILE_COLUMNS;
      Block block = {g->m,
                     columns,
                     MIN(depth, g->k - k),
                     matrix_from(g->a, 0, k),
                     matrix_from(g->b, k, column),
                     matrix_from(g->c, 0, column)};
      if (k == 0 && g->bias.data)
        block.start = matrix_from(g->bias, 0, column);
      else if (k > 0 || g->accumulate)
        block.start = block.c;
      if (packs || columns % LANES) pack(&block, buffer);
      (block.c.column_stride == 1 ? multiply_block : multiply_across)(&block);
    }
}

static bool is_matrix_times_vector(const Gemm *g) {
  return g->n == 1 && g->a.column_stride == 1 && g->b.row_stride == 1;
}

/* Rough cycles: the multiplications, transposing b, and scattering c. */
static int64_t cycles_as_given(const Gemm *g) {
  if (is_matrix_times_vector(g)) return g->m * (g->k / LANES + 6);
  return g->m * g->k * divide_up(g->n, LANES) / 2 + (g->b.column_stride != 1) * g->k * g->n / 2 +
         (g->c.column_stride != 1) * g->m * g->n * divide_up(g->k, USUAL_DEPTH);
}

static void multiply_in_bands(const Gemm *g) {
  int64_t rows = g->m <= BAND_ROWS
                     ? g->m
                     : divide_up(g->m, divide_up(g->m, BAND_ROWS) * TALL_ROWS) * TALL_ROWS;
  Gemm band = *g;
  for (int64_t row = 0; row < g->m; row += rows) {
    band.m = MIN(rows, g->m - row);
    band.a = matrix_from(g->a, row, 0);
    band.c = matrix_from(g->c, row, 0);
    if (g->bias.data) band.bias = matrix_from(g->bias, row, 0);
    multiply_in_blocks(&band);
  }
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
                  transposed(g->bias)};
  if (cycles_as_given(&flipped) < cycles_as_given(g)) g = &flipped;
  (is_matrix_times_vector(g) && g->k >= LANES ? matrix_times_vector : multiply_in_bands)(g);
}
