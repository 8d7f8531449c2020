/* Shapes, indices and element types. Functions that return false have raised an error. */
#pragma once

#include "callstack/base.h"

enum { MAX_RANK = GB_MAX_RANK, DTYPE_COUNT = GB_BOOL + 1 };

#define MAX_ELEMENTS ((int64_t)1 << 46)
#define SCALAR_SHAPE ((gb_shape){0})

static inline int dtype_shift(gb_dtype dtype) {
  return dtype == GB_F32 ? 2 : dtype == GB_BOOL ? 0 : 3;
}
static inline size_t dtype_size(gb_dtype dtype) { return (size_t)1 << dtype_shift(dtype); }
static inline bool is_float(gb_dtype dtype) { return dtype <= GB_F64; }
const char *dtype_name(gb_dtype dtype);
bool check_dtype(gb_dtype dtype);
double element_value(gb_dtype dtype, const void *data, int64_t offset);

/* Where a tensor's elements lie in a run of memory, counted in elements. */
typedef struct {
  gb_shape shape;
  int64_t stride[MAX_RANK];
  int64_t offset;
} Layout;

static inline bool same_shape(const gb_shape *a, const gb_shape *b) {
  if (a->rank != b->rank) return false;
  for (int d = 0; d < a->rank; d++)
    if (a->dim[d] != b->dim[d]) return false;
  return true;
}

/* The product of dimensions `begin` up to `end`. */
static inline int64_t shape_span(const gb_shape *shape, int begin, int end) {
  int64_t count = 1;
  for (int d = begin; d < end; d++) count *= shape->dim[d];
  return count;
}
static inline int64_t shape_numel(const gb_shape *shape) {
  return shape_span(shape, 0, shape->rank);
}

static inline int64_t offset_of(int rank, const int64_t *stride, const int64_t *index) {
  int64_t offset = 0;
  for (int d = 0; d < rank; d++) offset += index[d] * stride[d];
  return offset;
}

bool check_rank(const gb_shape *shape);
bool check_shape(const gb_shape *shape);

/* Turns a dimension that may count from the end into one below `rank` (or 0, for rank 0). */
bool check_dim(int *dim, int rank, const gb_shape *shape);

/* Widens `shape` to what it and `other` broadcast to. Raises no error. */
bool broadcast_with(gb_shape *shape, const gb_shape *other);
bool broadcasts_to(const gb_shape *from, const gb_shape *to);

Layout contiguous_layout(const gb_shape *shape);
void layout_remove_dim(Layout *layout, int dim);
void layout_insert_dim(Layout *layout, int dim);

/* The index of the element at `offset`, if the layout has one there. */
bool layout_locate(const Layout *layout, int64_t offset, int64_t *index);

/* The dimensions from the largest stride to the smallest. */
void order_by_stride(int rank, const int64_t *stride, int *order);

/* The index that comes at `position` in row-major order. `index` must start as zeros. */
static inline void index_at(const gb_shape *shape, int64_t position, int64_t *index) {
  for (int d = shape->rank - 1; position > 0; position /= shape->dim[d--])
    index[d] = position % shape->dim[d];
}

/* Steps `index` in row-major order; false after the last. */
bool next_index(const gb_shape *shape, int64_t *index);

/* "[3, 2]". SHAPE_TEXT's string lasts to the end of the enclosing block. */
enum { SHAPE_TEXT_SIZE = MAX_RANK * 22 + 3 };
const char *format_numbers(char *buffer, const int64_t *numbers, int count);
#define INDEX_TEXT(index, rank) format_numbers((char[SHAPE_TEXT_SIZE]){0}, index, rank)
#define SHAPE_TEXT(shape) INDEX_TEXT((shape).dim, (shape).rank)
