/* The strided iterator. It feeds contiguous kernels from tensors of any layout and type. None of
 * this can fail, and none of it touches versions or bounds: the callers do. */
#pragma once

#include "tensor/kernels.h"
#include "tensor/tensor.h"

/* One elementwise kernel applied to its inputs, which are converted to `dtype` on the way. */
typedef struct {
  KernelId kernel;
  gb_dtype dtype;
  int count;
  Tensor *const *inputs;
  const double *constants; /* MAX_MAP_CONSTANTS of them, or NULL */
} Map;

extern const double no_constants[MAX_MAP_CONSTANTS];

/* Fills `out`, to whose shape the inputs broadcast, and returns a bound on what it wrote. An input
 * may share memory with `out` only element for element. */
double map_into(Tensor *out, const Map *map);

/* Converts and broadcasts. The two must not overlap. */
double copy_into(Tensor *to, const Tensor *from);

/* to += from, for two tensors of one type. */
double add_into(Tensor *to, Tensor *from);
