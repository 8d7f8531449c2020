/* The one loop that every formula runs in. */
#pragma once

#include "tensor/kernels/maths.h"

#define UNUSED __attribute__((unused))

enum { GROUP = REPEAT_BYTES / sizeof(Element) };

/* The formula on `n` elements, `past` elements after `i`. Spare lanes hold 1, which is on every
 * function's fast path. */
#define INPUT(j, past, n) \
  ((j) < inputs ? load_or(data[j] + (i & mask[j]) + (past), n, 1) : (Vec){0})
#define VALUE(formula, past, n)                                                     \
  ({                                                                                \
    UNUSED Vec a = INPUT(0, past, n), b = INPUT(1, past, n), c = INPUT(2, past, n); \
    formula;                                                                        \
  })
#define WRITE(formula, past, n) store_watched(&peak, to + i + (past), n, VALUE(formula, past, n))

/* A cheap formula takes several vectors a turn, or the loop would cost as much as it does. Its last
 * vector overlaps the one before, and is worked out first since the output may be an input. */
#define CHEAP_ROW(formula)                                                             \
  do {                                                                                 \
    int64_t i = count - LANES;                                                         \
    Vec last = VALUE(formula, 0, LANES);                                               \
    for (i = 0; i + GROUP < count; i += GROUP)                                         \
      for (int64_t past = 0; past < GROUP; past += LANES) WRITE(formula, past, LANES); \
    for (; i + LANES < count; i += LANES) WRITE(formula, 0, LANES);                    \
    store_watched(&peak, to + count - LANES, LANES, last);                             \
  } while (0)

#define MAP(name, input_count, cost, formula)                                          \
  static double map_##name(int64_t rows, int64_t count, void *out, int64_t out_stride, \
                           const MapInput *in, const double *constants) {              \
    const int inputs = input_count;                                                    \
    UNUSED Vec k0 = splat((Element)constants[0]), k1 = splat((Element)constants[1]),   \
               k2 = splat((Element)constants[2]);                                      \
    const Element *data[MAX_MAP_INPUTS] = {0};                                         \
    int64_t mask[MAX_MAP_INPUTS] = {0};                                                \
    for (int j = 0; j < inputs; j++) data[j] = in[j].data, mask[j] = in[j].mask;       \
    Peak peak = {0};                                                                   \
    for (Element *to = out;; to += out_stride) {                                       \
      OPAQUE(count);                                                                   \
      if ((cost) == 1 && count >= LANES)                                               \
        CHEAP_ROW(formula);                                                            \
      else                                                                             \
        FOR_VECTORS(count, { WRITE(formula, 0, n); });                                 \
      if (--rows == 0) return bound_of(peak);                                          \
      for (int j = 0; j < inputs; j++) data[j] += in[j].row_stride;                    \
    }                                                                                  \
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
