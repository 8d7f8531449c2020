/* Softmax and log-softmax of each row. `out` may be the same memory as an input. */
#pragma once

#include "tensor/kernels/maths.h"
#include "tensor/kernels/reduce.h"

ALWAYS_INLINE Element sum_of_exponentials(bool keep, int64_t length, Element *out, const Element *x,
                                          Element largest) {
  return SUM_OVER(length, ({
                    Vec e = vexp(load_or(x + i, n, largest) - largest);
                    if (keep) store(out + i, n, e);
                    e;
                  }));
}

ALWAYS_INLINE void softmax_row(Peak *peak, int64_t length, Element *out, const Element *x,
                               Element largest) {
  Element scale = 1 / sum_of_exponentials(true, length, out, x, largest);
  FOR_VECTORS(length, { store_watched(peak, out + i, n, load(out + i, n) * scale); });
}

ALWAYS_INLINE void log_softmax_row(Peak *peak, int64_t length, Element *out, const Element *x,
                                   Element largest) {
  Vec log_total = vlog(splat(sum_of_exponentials(false, length, out, x, largest)));
  FOR_VECTORS(length, { store_watched(peak, out + i, n, load(x + i, n) - largest - log_total); });
}

static double softmax(bool log, int64_t rows, int64_t length, void *out, const void *x) {
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length) {
    const Element *row = (const Element *)x + at;
    Element largest = reduce_row(REDUCE_MAX, length, row);
    if (log)
      log_softmax_row(&peak, length, (Element *)out + at, row, largest);
    else
      softmax_row(&peak, length, (Element *)out + at, row, largest);
  }
  return bound_of(peak);
}

static void masked_softmax(int64_t rows, int64_t length, int64_t visible, double scale,
                           void *scores, Matrix mask) {
  for (int64_t r = 0; r < rows; r++) {
    Element *row = (Element *)scores + r * length;
    int64_t seen = MIN(visible + r, length);
    const Element *added = mask.data ? matrix_from(mask, r, 0).data : NULL;
    /* Rounding up to whole vectors, with -inf for the extra columns, avoids partial stores. */
    int64_t visited = MIN(divide_up(seen, LANES) * LANES, length);
    Vec top = splat(-INFINITY);
    FOR_VECTORS(visited, {
      Vec v = load(row + i, n) * (Element)scale;
      if (added) v += load(added + i, n);
      v = choose(first_lanes(MIN(seen - i, LANES)), v, splat(-INFINITY));
      store(row + i, n, v);
      top = maximum(top, v);
    });
    Element largest = fold_lanes(top, maximum);
    if (largest == -INFINITY) visited = 0;
    softmax_row(&(Peak){0}, visited, row, row, largest);
    FOR_VECTORS(length - visited, { store(row + visited + i, n, (Vec){0}); });
  }
}

/* softmax: y (g - sum(g y));  log-softmax: g - exp(y) sum(g) */
static double softmax_backward(bool log, int64_t rows, int64_t length, double scale, void *out,
                               const void *grad, const void *result) {
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length) {
    Element *dx = (Element *)out + at;
    const Element *g = (const Element *)grad + at, *y = (const Element *)result + at;
    Element total =
        log ? reduce_row(REDUCE_SUM, length, g) : SUM_OVER(length, load(g + i, n) * load(y + i, n));
    FOR_VECTORS(length, {
      Vec gi = load(g + i, n), yi = load(y + i, n);
      store_watched(&peak, dx + i, n,
                    (Element)scale * (log ? gi - vexp(yi) * total : yi * (gi - total)));
    });
  }
  return bound_of(peak);
}
