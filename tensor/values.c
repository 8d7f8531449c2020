#include "tensor/values.h"

#include "tensor/parallel.h"

#include <string.h>

static double bound_of_value(double value) {
  return isfinite(value) ? fabs(value) : BOUND_NON_FINITE;
}

Tensor *scalar(double value) {
  Tensor *x = tensor_new(GB_F64, &SCALAR_SHAPE);
  if (!x) return NULL;
  *(double *)x->data = value;
  x->is_scalar = true;
  x->storage->bound = bound_of_value(value);
  return x;
}

Tensor *tensor_integer(int64_t value) {
  Tensor *x = tensor_new(GB_I64, &SCALAR_SHAPE);
  if (x) *(int64_t *)x->data = value;
  return x;
}

typedef struct {
  Tensor *x;
  double value;
} Fill;

static double fill_part(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Fill *fill = context;
  kernels_for(fill->x->dtype)
      ->convert[GB_F64](1, end - begin, (Matrix){element_at(fill->x, begin), 0, 1},
                        (Matrix){(void *)&fill->value, 0, 0});
  return 0;
}

Tensor *tensor_full(gb_dtype dtype, const gb_shape *shape, double value) {
  Tensor *x = tensor_new(dtype, shape);
  if (!x || x->numel == 0) return x;
  parallel_for(x->numel, 1, fill_part, &(Fill){x, value});
  if (is_float(dtype)) x->storage->bound = bound_of_value(element_value(dtype, x->data, 0));
  return x;
}

void tensor_clear(Tensor *x) { parallel_for(x->numel, 1, fill_part, &(Fill){x, 0}); }

Tensor *tensor_zeros(gb_dtype dtype, const gb_shape *shape) { return tensor_full(dtype, shape, 0); }

static Tensor *copied_into(Tensor *copy, const Tensor *x) {
  if (copy) copy->storage->bound = copy_into(copy, x);
  return copy;
}

Tensor *tensor_copy(const Tensor *x, gb_dtype dtype) {
  return x ? copied_into(tensor_new(dtype, &x->shape), x) : NULL;
}

Tensor *as_contiguous(Tensor *x, gb_dtype dtype) {
  return x && x->contiguous && x->dtype == dtype ? x : tensor_copy(x, dtype);
}

Tensor *as_dense(Tensor *x, gb_dtype dtype) {
  return !x || (x->dtype == dtype && is_dense(x)) ? x : copied_into(tensor_like(x, dtype), x);
}

static double scan_part(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Tensor *x = context;
  return kernels_for(x->dtype)->scan(end - begin, element_at(x, begin));
}

double tensor_scan(const Tensor *x) {
  if (is_dense(x)) return parallel_for(x->numel, 1, scan_part, x);
  gb_shape runs = x->shape;
  int64_t length = 1;
  if (x->stride[runs.rank - 1] == 1) length = runs.dim[--runs.rank];
  int64_t index[MAX_RANK] = {0};
  double bound = 0;
  do {
    int64_t first = offset_of(runs.rank, x->stride, index);
    bound = bound_max(bound, scan_part(x, 0, first, first + length));
  } while (next_index(&runs, index));
  return bound;
}

bool is_finite(const Tensor *x) {
  return !is_float(x->dtype) || bound_is_small(x->storage->bound) || !isnan(tensor_scan(x));
}
