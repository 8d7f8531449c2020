/* Making and examining tensors' values, below autograd: nothing here records a node. */
#pragma once

#include "tensor/iterate.h"

Tensor *scalar(double value);          /* as gb_scalar() */
Tensor *tensor_integer(int64_t value); /* zero-dim */
Tensor *tensor_full(gb_dtype dtype, const gb_shape *shape, double value);
Tensor *tensor_zeros(gb_dtype dtype, const gb_shape *shape);

/* Zeroes a new, dense tensor for a kernel to add to. Its bound stays unknown. */
void tensor_clear(Tensor *x);

/* These pass a NULL on. The copy is contiguous; the other two return x if it will do. */
Tensor *tensor_copy(const Tensor *x, gb_dtype dtype);
Tensor *as_contiguous(Tensor *x, gb_dtype dtype);
Tensor *as_dense(Tensor *x, gb_dtype dtype);

/* Reads a float tensor through, for a tight bound. */
double tensor_scan(const Tensor *x);

/* Its storage's bound where that settles it; otherwise a scan. */
bool is_finite(const Tensor *x);

static inline double bound_of_tensor(const Tensor *x) {
  return isnan(x->storage->bound) ? BOUND_UNKNOWN : x->storage->bound;
}

/* The address of the element that lies `offset` elements after the first. */
static inline void *element_at(const Tensor *x, int64_t offset) {
  return x->data + offset * (int64_t)dtype_size(x->dtype);
}

/* Reduces dimensions `begin` up to `end` to size 1. Extremes need at least one element. */
Tensor *tensor_reduce(Tensor *x, Reduction kind, int begin, int end);
