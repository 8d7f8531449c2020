/* The strided iterator. It feeds contiguous kernels from tensors of any layout and type. None of
 * this can fail, and none of it touches versions or bounds: the callers do. */
#pragma once

#include "tensor/kernels.h"
#include "tensor/parallel.h"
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

double map_strided(Tensor *out, Map job);

/* Fills `out`, to whose shape the inputs broadcast, and returns a bound on what it wrote. An input
 * may share memory with `out` only element for element. Small, contiguous operands need no plan:
 * they are one row of one tile. */
ALWAYS_INLINE double map_into(Tensor *out, const Map *map) {
  const Kernels *kernels = kernels_for(map->dtype);
  MapKernel kernel = kernels->map[map->kernel];
  const double *constants = map->constants ? map->constants : no_constants;
  if (!out->contiguous || out->dtype != map->dtype ||
      out->numel * kernel_costs[map->kernel] >= 2 * (int64_t)PARALLEL_GRAIN)
    return map_strided(out, *map);

  MapInput inputs[MAX_MAP_INPUTS];
  int64_t repeated[MAX_MAP_INPUTS][REPEAT_BYTES / sizeof(int64_t)];
  for (int i = 0; i < map->count; i++) {
    const Tensor *x = map->inputs[i];
    if (LIKELY(x->contiguous && x->numel == out->numel && x->dtype == map->dtype)) {
      inputs[i] = (MapInput){x->data, -1};
    } else if (x->numel == 1) {
      kernels->convert[x->dtype](1, REPEAT_BYTES >> dtype_shift(map->dtype),
                                 (Matrix){repeated[i], 0, 1}, (Matrix){x->data, 0, 0});
      inputs[i] = (MapInput){repeated[i], 0};
    } else {
      return map_strided(out, *map);
    }
  }
  return kernel(1, out->numel, out->data, 0, inputs, constants);
}

/* Converts and broadcasts. The two must not overlap. */
double copy_into(Tensor *to, const Tensor *from);

/* to += from, for two tensors of one type. */
double add_into(Tensor *to, Tensor *from);
