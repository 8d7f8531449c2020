#include "tensor/shape.h"

#include "callstack/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *dtype_name(gb_dtype dtype) {
  static const char *const names[] = {"f32", "f64", "i64", "bool"};
  return names[dtype];
}

bool check_dtype(gb_dtype dtype) {
  return (unsigned)dtype < DTYPE_COUNT || FAIL(GB_ERR_DTYPE, "%d is not a gb_dtype.", (int)dtype);
}

double element_value(gb_dtype dtype, const void *data, int64_t offset) {
  if (dtype == GB_F32) return ((const float *)data)[offset];
  if (dtype == GB_F64) return ((const double *)data)[offset];
  if (dtype == GB_I64) return (double)((const int64_t *)data)[offset];
  return ((const uint8_t *)data)[offset];
}

bool check_rank(const gb_shape *shape) {
  if (shape->rank >= 0 && shape->rank <= MAX_RANK) return true;
  return FAIL(GB_ERR_SHAPE, "a shape has rank %d, but must have 0 to %d dimensions.", shape->rank,
              MAX_RANK);
}

bool check_shape(const gb_shape *shape) {
  if (!check_rank(shape)) return false;
  int64_t count = 1;
  for (int d = 0; d < shape->rank; d++) {
    if (shape->dim[d] < 0)
      return FAIL(GB_ERR_SHAPE, "shape %s has a negative size.", SHAPE_TEXT(*shape));
    if (__builtin_mul_overflow(count, MAX(shape->dim[d], 1), &count) || count > MAX_ELEMENTS)
      return FAIL(GB_ERR_SHAPE, "shape %s is past the limit of 2^46 elements.", SHAPE_TEXT(*shape));
  }
  return true;
}

bool check_dim(int *dim, int rank, const gb_shape *shape) {
  int count = MAX(rank, 1);
  if (*dim < -count || *dim >= count)
    return FAIL(GB_ERR_INDEX, "dimension %d is out of range for shape %s: it must be %d to %d.",
                *dim, SHAPE_TEXT(*shape), -count, count - 1);
  if (*dim < 0) *dim += count;
  return true;
}

bool broadcast_with(gb_shape *shape, const gb_shape *other) {
  gb_shape result = {MAX(shape->rank, other->rank)};
  for (int back = 1; back <= result.rank; back++) {
    int64_t a = back <= shape->rank ? shape->dim[shape->rank - back] : 1;
    int64_t b = back <= other->rank ? other->dim[other->rank - back] : 1;
    if (a != b && a != 1 && b != 1) return false;
    result.dim[result.rank - back] = a == 1 ? b : a;
  }
  *shape = result;
  return true;
}

bool broadcasts_to(const gb_shape *from, const gb_shape *to) {
  gb_shape joint = *to;
  return broadcast_with(&joint, from) && same_shape(&joint, to);
}

Layout contiguous_layout(const gb_shape *shape) {
  Layout layout = {*shape};
  int64_t step = 1;
  for (int d = shape->rank; d-- > 0; step *= MAX(shape->dim[d], 1)) layout.stride[d] = step;
  return layout;
}

void layout_remove_dim(Layout *layout, int dim) {
  layout->shape.rank--;
  for (int d = dim; d < layout->shape.rank; d++) {
    layout->shape.dim[d] = layout->shape.dim[d + 1];
    layout->stride[d] = layout->stride[d + 1];
  }
}

void layout_insert_dim(Layout *layout, int dim) {
  for (int d = layout->shape.rank; d > dim; d--) {
    layout->shape.dim[d] = layout->shape.dim[d - 1];
    layout->stride[d] = layout->stride[d - 1];
  }
  layout->shape.dim[dim] = 1;
  layout->stride[dim] = 1;
  layout->shape.rank++;
}

void order_by_stride(int rank, const int64_t *stride, int *order) {
  for (int d = 0; d < rank; d++) {
    int at = d;
    for (; at > 0 && stride[order[at - 1]] < stride[d]; at--) order[at] = order[at - 1];
    order[at] = d;
  }
}

bool layout_locate(const Layout *layout, int64_t offset, int64_t *index) {
  int order[MAX_RANK];
  order_by_stride(layout->shape.rank, layout->stride, order);
  offset -= layout->offset;
  if (offset < 0 || shape_numel(&layout->shape) == 0) return false;
  for (int i = 0; i < layout->shape.rank; i++) {
    int d = order[i];
    index[d] = layout->stride[d] ? MIN(offset / layout->stride[d], layout->shape.dim[d] - 1) : 0;
    offset -= index[d] * layout->stride[d];
  }
  return offset == 0;
}

bool next_index(const gb_shape *shape, int64_t *index) {
  for (int d = shape->rank; d-- > 0; index[d] = 0)
    if (++index[d] < shape->dim[d]) return true;
  return false;
}

const char *format_numbers(char *buffer, const int64_t *numbers, int count) {
  char *end = buffer;
  *end++ = '[';
  for (int i = 0; i < count; i++) end += sprintf(end, i ? ", %" PRId64 : "%" PRId64, numbers[i]);
  memcpy(end, "]", sizeof "]");
  return buffer;
}

/* A bad rank is kept for the op that is given the shape to report. */
gb_shape gb_shape_of(const int64_t *dims, int rank) {
  gb_shape shape = {dims || rank <= 0 ? rank : -1};
  for (int d = 0; d < shape.rank && rank <= MAX_RANK; d++) shape.dim[d] = dims[d];
  return shape;
}

gb_list gb_list_of(gb_tensor *const *items, size_t count) { return (gb_list){count, items}; }
