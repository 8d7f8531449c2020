/* The dimensions are sorted by the output's strides and merged where they can be. The last two are
 * then cut into tiles. An operand whose rows are contiguous and of the right type is used where it
 * lies; any other goes through a buffer that stays in the first-level cache. */
#include "tensor/iterate.h"

#include "tensor/parallel.h"

#include <string.h>

enum {
  MAX_OPERANDS = MAX_MAP_INPUTS + 1, /* the output is operand 0 */
  BUFFER_BYTES = 16384,
  UNBUFFERED_TILES = 16, /* at least, for the threads to share */
  LONGEST_TILE = 1 << 16,
  SHORT_ROW = 24,      /* rows below this are packed together, to save calls of the kernel */
  TRANSPOSED_TILE = 64 /* columns per tile when an operand runs across the rows */
};

typedef struct {
  char *data;
  gb_dtype dtype;
  int64_t stride[MAX_RANK];
} Operand;

typedef struct {
  MapKernel kernel; /* NULL for a plain copy */
  const double *constants;
  gb_dtype dtype;
  int count;
  Operand operands[MAX_OPERANDS];
  gb_shape shape; /* of rank 2 or more */
  int64_t tile_rows, tile_columns;
  int64_t row_tiles, column_tiles;
  bool is_large; /* past the second-level cache */
} Loop;

typedef struct {
  _Alignas(MAX_VECTOR_BYTES) char bytes[BUFFER_BYTES];
  const void *holds; /* the tile that it was filled from, which broadcasting often repeats */
  int64_t rows, columns;
} Buffer;

const double no_constants[MAX_MAP_CONSTANTS];

static int64_t broadcast_stride(const Tensor *x, int rank, int dim) {
  int own = dim - (rank - x->shape.rank);
  return own >= 0 && x->shape.dim[own] != 1 ? x->stride[own] : 0;
}

static void add_dimension(Loop *loop, int64_t size, const int64_t *strides) {
  int last = loop->shape.rank - 1;
  bool merges = last >= 0;
  for (int i = 0; i < loop->count && merges; i++)
    merges = loop->operands[i].stride[last] == strides[i] * size;
  if (merges)
    loop->shape.dim[last] *= size;
  else
    loop->shape.dim[last = loop->shape.rank++] = size;
  for (int i = 0; i < loop->count; i++) loop->operands[i].stride[last] = strides[i];
}

static void plan_dimensions(Loop *loop, const Tensor *const *tensors) {
  const Tensor *out = tensors[0];
  int order[MAX_RANK];
  order_by_stride(out->shape.rank, out->stride, order);
  loop->shape.rank = 0;
  for (int k = 0; k < out->shape.rank; k++) {
    int64_t strides[MAX_OPERANDS];
    for (int i = 0; i < loop->count; i++)
      strides[i] = broadcast_stride(tensors[i], out->shape.rank, order[k]);
    if (out->shape.dim[order[k]] != 1) add_dimension(loop, out->shape.dim[order[k]], strides);
  }
  if (loop->shape.rank >= 2) return;
  bool empty = loop->shape.rank == 0;
  loop->shape = GB_SHAPE(1, empty ? 1 : loop->shape.dim[0]);
  for (int i = 0; i < loop->count; i++) {
    int64_t *stride = loop->operands[i].stride;
    stride[1] = empty ? 1 : stride[0];
    stride[0] = 0;
  }
}

static void plan_tiles(Loop *loop) {
  int last = loop->shape.rank - 1;
  int64_t rows = loop->shape.dim[last - 1], columns = loop->shape.dim[last];
  bool across = false, buffers = columns < SHORT_ROW;
  for (int i = 0; i < loop->count; i++) {
    const int64_t *stride = loop->operands[i].stride;
    across |= stride[last - 1] > 0 && stride[last] > stride[last - 1];
    bool is_one_value = i > 0 && stride[last] == 0 && stride[last - 1] == 0;
    buffers |= !is_one_value && (stride[last] != 1 || loop->operands[i].dtype != loop->dtype);
  }
  int64_t room = BUFFER_BYTES >> dtype_shift(loop->dtype);
  if (!buffers) room = MAX(room, MIN(rows * columns / UNBUFFERED_TILES, LONGEST_TILE) & -room);
  loop->tile_columns = MIN(columns, across ? TRANSPOSED_TILE : room);
  loop->tile_rows = rows * columns <= room ? rows : MIN(rows, room / loop->tile_columns);
  loop->row_tiles = loop->tile_rows == rows ? 1 : divide_up(rows, loop->tile_rows);
  loop->column_tiles = loop->tile_columns == columns ? 1 : divide_up(columns, loop->tile_columns);
}

/* Copies a tile into a buffer, unless it is there already. */
static Matrix buffered(const Loop *loop, Buffer *buffer, gb_dtype from, Matrix tile, int64_t rows,
                       int64_t columns) {
  Matrix packed = {buffer->bytes, columns, 1};
  if (buffer->holds != tile.data || buffer->rows != rows || buffer->columns != columns)
    kernels_for(loop->dtype)->convert[from](rows, columns, packed, tile);
  buffer->holds = tile.data;
  buffer->rows = rows;
  buffer->columns = columns;
  return packed;
}

static double map_tile(const Loop *loop, Buffer *buffers, const Matrix *tiles, int64_t rows,
                       int64_t columns) {
  int64_t size = (int64_t)dtype_size(loop->dtype);
  bool packed = columns < SHORT_ROW;
  Matrix ready[MAX_OPERANDS] = {0};
  MapInput inputs[MAX_OPERANDS];
  for (int i = 0; i < loop->count; i++) {
    gb_dtype dtype = loop->operands[i].dtype;
    Matrix tile = ready[i] = tiles[i];
    inputs[i].mask = -1;
    if (dtype == loop->dtype && tile.column_stride == 1 &&
        (!packed || rows == 1 || tile.row_stride == columns))
      continue;
    if (i == 0) {
      ready[i] = (Matrix){buffers[i].bytes, columns, 1};
    } else if (tile.column_stride == 0 && tile.row_stride == 0) {
      ready[i] = buffered(loop, &buffers[i], dtype, tile, 1, REPEAT_BYTES / size);
      ready[i].row_stride = inputs[i].mask = 0;
    } else if (tile.column_stride == 0 && columns * size >= REPEAT_BYTES && !packed) {
      ready[i] = buffered(loop, &buffers[i], dtype, tile, rows, REPEAT_BYTES / size);
      inputs[i].mask = 0;
    } else {
      ready[i] = buffered(loop, &buffers[i], dtype, tile, rows, columns);
    }
  }

  for (int i = 1; i < loop->count; i++)
    inputs[i] = (MapInput){ready[i].data, inputs[i].mask, ready[i].row_stride};
  double bound = loop->kernel(packed ? 1 : rows, packed ? rows * columns : columns, ready[0].data,
                              ready[0].row_stride, inputs + 1, loop->constants);
  if (ready[0].data != tiles[0].data)
    kernels_for(loop->operands[0].dtype)->convert[loop->dtype](rows, columns, tiles[0], ready[0]);
  return bound;
}

/* The hardware does not foresee a walk across the rows, so the next tile's lines are asked for. */
static void prefetch_next(Matrix tile, int64_t rows, int64_t columns, int64_t size) {
  const char *next = (char *)tile.data + columns * tile.column_stride * size;
  for (int64_t column = 0; column < columns; column++, next += tile.column_stride * size)
    for (int64_t byte = 0; byte < rows * size; byte += 64) __builtin_prefetch(next + byte, 0, 2);
}

static double run_tiles(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Loop *loop = context;
  int last = loop->shape.rank - 1;
  gb_shape grid = loop->shape;
  grid.dim[last - 1] = loop->row_tiles;
  grid.dim[last] = loop->column_tiles;
  int64_t at[MAX_RANK] = {0};
  index_at(&grid, begin, at);
  Buffer buffers[MAX_OPERANDS];
  for (int i = 0; i < loop->count; i++) buffers[i].holds = NULL;

  double bound = 0;
  for (int64_t tile = begin; tile < end; tile++, next_index(&grid, at)) {
    int64_t row = at[last - 1] * loop->tile_rows, column = at[last] * loop->tile_columns;
    int64_t rows = MIN(loop->tile_rows, loop->shape.dim[last - 1] - row);
    int64_t columns = MIN(loop->tile_columns, loop->shape.dim[last] - column);
    Matrix tiles[MAX_OPERANDS] = {0};
    for (int i = 0; i < loop->count; i++) {
      const Operand *operand = &loop->operands[i];
      const int64_t *stride = operand->stride;
      int64_t offset =
          offset_of(last - 1, stride, at) + row * stride[last - 1] + column * stride[last];
      tiles[i] = (Matrix){operand->data + offset * (int64_t)dtype_size(operand->dtype),
                          stride[last - 1], stride[last]};
      if (stride[last - 1] == 1 && stride[last] > 1 &&
          column + 2 * columns <= loop->shape.dim[last] && loop->is_large)
        prefetch_next(tiles[i], rows, columns, (int64_t)dtype_size(operand->dtype));
    }
    if (loop->kernel)
      bound = bound_max(bound, map_tile(loop, buffers, tiles, rows, columns));
    else
      kernels_for(loop->dtype)->convert[loop->operands[1].dtype](rows, columns, tiles[0], tiles[1]);
  }
  return bound;
}

static double iterate(Loop *loop, const Tensor *const *tensors, int cost) {
  if (tensors[0]->numel == 0) return 0;
  for (int i = 0; i < loop->count; i++) {
    loop->operands[i].data = tensors[i]->data;
    loop->operands[i].dtype = tensors[i]->dtype;
  }
  plan_dimensions(loop, tensors);
  plan_tiles(loop);
  loop->is_large = tensors[0]->numel > 1 << 17;
  int64_t tiles =
      shape_span(&loop->shape, 0, loop->shape.rank - 2) * loop->row_tiles * loop->column_tiles;
  return parallel_for(tiles, loop->tile_rows * loop->tile_columns * cost, run_tiles, loop);
}

/* A bound on values of type `from` after they were stored as `to`. */
static double converted_bound(double bound, gb_dtype from, gb_dtype to) {
  if (!is_float(to)) return 0;
  if (from == GB_BOOL) return 1;
  return is_float(from) && (from == to || bound_is_small(bound)) ? bound : BOUND_UNKNOWN;
}

double map_strided(Tensor *out, Map job) {
  const Map *map = &job;
  const Tensor *tensors[MAX_OPERANDS] = {out};
  for (int i = 0; i < map->count; i++) tensors[i + 1] = map->inputs[i];
  Loop loop;
  loop.kernel = kernels_for(map->dtype)->map[map->kernel];
  loop.constants = map->constants ? map->constants : no_constants;
  loop.dtype = map->dtype;
  loop.count = map->count + 1;
  return converted_bound(iterate(&loop, tensors, kernel_costs[map->kernel]), map->dtype,
                         out->dtype);
}

double copy_into(Tensor *to, const Tensor *from) {
  if (to->contiguous && from->contiguous && to->numel == from->numel &&
      to->numel < PARALLEL_GRAIN) {
    kernels_for(to->dtype)->convert[from->dtype](1, to->numel, (Matrix){to->data, 0, 1},
                                                 (Matrix){from->data, 0, 1});
  } else {
    Loop loop;
    loop.kernel = NULL;
    loop.dtype = to->dtype;
    loop.count = 2;
    iterate(&loop, (const Tensor *[]){to, from}, 1);
  }
  /* A part of a storage that holds a NaN need not hold one. */
  double bound = isnan(from->storage->bound) ? BOUND_UNKNOWN : from->storage->bound;
  return converted_bound(bound, from->dtype, to->dtype);
}

double add_into(Tensor *to, Tensor *from) {
  return map_into(to, &(Map){KERNEL_add, to->dtype, 2, (Tensor *[]){to, from}});
}
