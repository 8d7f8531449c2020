/* The one loop that every formula runs in. */
#pragma once

#include "tensor/kernels/maths.h"

#define UNUSED __attribute__((unused))

/* Spare lanes hold 1, which is on every function's fast path. */
#define INPUT(index, inputs) \
  ((index) < (inputs) ? load_or(data[index] + (i & mask[index]), n, 1) : (Vec){0})

#define MAP(name, inputs, cost, formula)                                             \
  static double map_##name(int64_t count, void *out, const MapInput *in,             \
                           const double *constants) {                                \
    const Element *data[MAX_MAP_INPUTS] = {0};                                       \
    int64_t mask[MAX_MAP_INPUTS] = {0};                                              \
    for (int j = 0; j < (inputs); j++) data[j] = in[j].data, mask[j] = in[j].mask;   \
    UNUSED Vec k0 = splat((Element)constants[0]), k1 = splat((Element)constants[1]), \
               k2 = splat((Element)constants[2]);                                    \
    Peak peak = {0};                                                                 \
    FOR_VECTORS(count, {                                                             \
      UNUSED Vec a = INPUT(0, inputs), b = INPUT(1, inputs), c = INPUT(2, inputs);   \
      store_watched(&peak, (Element *)out + i, n, formula);                          \
    });                                                                              \
    return bound_of(peak);                                                           \
  }

#if IS_FLOAT
#define FLOAT_MAP MAP
#else
#define FLOAT_MAP(...)
#endif
#include "tensor/kernels/formulas.h"

#if IS_FLOAT
static double scan(int64_t count, const void *x) {
  Peak peak = {0};
  FOR_VECTORS(count, { watch(&peak, n, load((const Element *)x + i, n)); });
  return bound_of(peak);
}
#endif
