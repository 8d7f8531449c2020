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

static void masked_softmax(int64_t rows, int64_t length, int64_t visible, void *scores,
                           Matrix mask) {
  for (int64_t r = 0; r < rows; r++) {
    Element *row = (Element *)scores + r * length;
    int64_t seen = MIN(visible + r, length);
    if (mask.data) {
      const Element *added = (const Element *)mask.data + r * mask.row_stride;
      FOR_VECTORS(seen, { store(row + i, n, load(row + i, n) + load(added + i, n)); });
    }
    /* Rounding up to whole vectors, with -inf for the extra columns, avoids partial stores. */
    int64_t whole = seen / LANES * LANES;
    if (whole < seen && whole + LANES <= length) {
      store(row + whole, LANES,
            choose(first_lanes(seen - whole), load(row + whole, LANES), splat(-INFINITY)));
      seen = whole + LANES;
    }
    Element largest = reduce_row(REDUCE_MAX, seen, row);
    if (largest == -INFINITY) seen = 0;
    softmax_row(&(Peak){0}, seen, row, row, largest);
    FOR_VECTORS(length - seen, { store(row + seen + i, n, (Vec){0}); });
  }
}

/* softmax: y (g - sum(g y));  log-softmax: g - exp(y) sum(g) */
static double softmax_backward(bool log, int64_t rows, int64_t length, void *out, const void *grad,
                               const void *result) {
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length) {
    Element *dx = (Element *)out + at;
    const Element *g = (const Element *)grad + at, *y = (const Element *)result + at;
    Element total =
        log ? reduce_row(REDUCE_SUM, length, g) : SUM_OVER(length, load(g + i, n) * load(y + i, n));
    FOR_VECTORS(length, {
      Vec gi = load(g + i, n), yi = load(y + i, n);
      store_watched(&peak, dx + i, n, log ? gi - vexp(yi) * total : yi * (gi - total));
    });
  }
  return bound_of(peak);
}
