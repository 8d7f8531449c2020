/* The innermost loop of a matrix product: a tile of c = start + a b, summed in registers. */
#pragma once

#include "tensor/kernels/vector.h"

enum {
  TILE_ROWS = 6,
  TALL_ROWS = 2 * TILE_ROWS,                 /* for a tile that is one vector wide */
  TILE_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, /* what the registers allow */
  TILE_COLUMNS = TILE_VECTORS * LANES,
};

/* Only a's rows need not be contiguous. b's fill whole vectors. */
typedef struct {
  const Element *a, *b, *start;
  const Element *biases; /* if not NULL, one to add to each row */
  Element *c;
  int64_t columns, depth;
  int64_t a_step, a_rows, b_rows, c_rows, start_rows, bias_rows; /* strides */
} Tile;

/* `last` is the length of each row's last vector. */
ALWAYS_INLINE void store_tile(int rows, int vectors, int64_t last, Vec sums[][TILE_VECTORS],
                              Tile tile) {
  UNROLLED for (int r = 0; r < rows; r++) {
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
      int64_t count = v == vectors - 1 ? last : LANES;
      store(tile.c + v * LANES, count, sums[r][v] + load(tile.start + v * LANES, count));
    }
    tile.c += tile.c_rows;
    tile.start += tile.start_rows;
    OPAQUE(tile.c);
    OPAQUE(tile.start);
  }
}

ALWAYS_INLINE void sum_tile(int rows, int vectors, const Tile *tile) {
  const Element *upper = tile->a, *b = tile->b;
  const Element *lower = upper + TILE_ROWS * tile->a_rows;
  if (rows > TILE_ROWS) OPAQUE(lower);
  Vec sums[TALL_ROWS][TILE_VECTORS] = {0};
  int64_t k = tile->depth;
#pragma GCC unroll 2
  do {
    UNROLLED for (int r = 0; r < rows; r++) {
      Element a = (r < TILE_ROWS ? upper : lower)[r % TILE_ROWS * tile->a_rows];
      UNROLLED for (int64_t v = 0; v < vectors; v++) sums[r][v] += a * load(b + v * LANES, LANES);
    }
    upper += tile->a_step;
    lower += tile->a_step;
    b += tile->b_rows;
  } while (--k);
  if (tile->biases) {
    UNROLLED for (int r = 0; r < rows; r++) {
      UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += tile->biases[r * tile->bias_rows];
    }
  }
  if (LIKELY(tile->columns == vectors * (int64_t)LANES))
    store_tile(rows, vectors, LANES, sums, *tile);
  else
    store_tile(rows, vectors, tile->columns & (LANES - 1), sums, *tile);
}

/* A function for each height: in one large function the strides fall out of the registers. */
#define DEFINE_TILE(rows)                                 \
  static void tile_of_##rows(const Tile *tile) {          \
    if (LIKELY(tile->columns > TILE_COLUMNS - LANES))     \
      sum_tile(rows, TILE_VECTORS, tile);                 \
    else if (TILE_VECTORS == 2 || tile->columns <= LANES) \
      sum_tile(rows, 1, tile);                            \
    else if (tile->columns <= 2 * (int64_t)LANES)         \
      sum_tile(rows, 2, tile);                            \
    else                                                  \
      sum_tile(rows, TILE_VECTORS - 1, tile);             \
  }
DEFINE_TILE(1)
DEFINE_TILE(2)
DEFINE_TILE(3)
DEFINE_TILE(4)
DEFINE_TILE(5)
DEFINE_TILE(6)
static void tall_tile(const Tile *tile) { sum_tile(TALL_ROWS, 1, tile); }

static void (*const multiply_tile[])(const Tile *) = {
    NULL,      tile_of_1, tile_of_2, tile_of_3,
    tile_of_4, tile_of_5, tile_of_6, [TALL_ROWS] = tall_tile};

/* A tile with under eight sums waits for them, so the last two share their rows evenly. */
ALWAYS_INLINE int64_t tile_height(int64_t rows_left, int64_t columns) {
  if (columns <= LANES && rows_left >= TALL_ROWS) return TALL_ROWS;
  if (rows_left > TILE_ROWS + 3) return TILE_ROWS;
  return rows_left > TILE_ROWS ? (rows_left + 1) / 2 : rows_left;
}
