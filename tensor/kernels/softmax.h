/* Softmax and log-softmax of each row. `out` may be the same memory as an input. */
#pragma once

#include "tensor/kernels/maths.h"
#include "tensor/kernels/reduce.h"

/* The sum of exp(x - largest), in blocks so that a long row stays accurate. */
ALWAYS_INLINE Element sum_of_exponentials(bool keep, int64_t length, Element *out, const Element *x,
                                          Element largest) {
  double total = 0;
  for (int64_t first = 0; first < length; first += ROW_LEAF) {
    Vec sum = {0};
    FOR_VECTORS(MIN(ROW_LEAF, length - first), {
      Vec e = vexp(load_or(x + first + i, n, largest) - largest);
      if (keep) store(out + first + i, n, e);
      sum += only(n, e);
    });
    total += sum_lanes(sum);
  }
  return (Element)total;
}

ALWAYS_INLINE void softmax_row(Peak *peak, int64_t length, Element *out, const Element *x) {
  Element largest = reduce_row(REDUCE_MAX, length, x);
  Element scale = 1 / sum_of_exponentials(true, length, out, x, largest);
  FOR_VECTORS(length, { store_watched(peak, out + i, n, load(out + i, n) * scale); });
}

ALWAYS_INLINE void log_softmax_row(Peak *peak, int64_t length, Element *out, const Element *x) {
  Element largest = reduce_row(REDUCE_MAX, length, x);
  Vec log_total = vlog(splat(sum_of_exponentials(false, length, out, x, largest)));
  FOR_VECTORS(length, { store_watched(peak, out + i, n, load(x + i, n) - largest - log_total); });
}

static double softmax(bool log, int64_t rows, int64_t length, void *out, const void *x) {
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length)
    if (log)
      log_softmax_row(&peak, length, (Element *)out + at, (const Element *)x + at);
    else
      softmax_row(&peak, length, (Element *)out + at, (const Element *)x + at);
  return bound_of(peak);
}

ALWAYS_INLINE Element dot(int64_t length, const Element *a, const Element *b) {
  double total = 0;
  for (int64_t first = 0; first < length; first += ROW_LEAF) {
    Vec sum = {0};
    FOR_VECTORS(MIN(ROW_LEAF, length - first),
                { sum += load(a + first + i, n) * load(b + first + i, n); });
    total += sum_lanes(sum);
  }
  return (Element)total;
}

/* softmax: y (g - sum(g y));  log-softmax: g - exp(y) sum(g) */
static double softmax_backward(bool log, int64_t rows, int64_t length, void *out, const void *grad,
                               const void *result) {
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length) {
    Element *dx = (Element *)out + at;
    const Element *g = (const Element *)grad + at, *y = (const Element *)result + at;
    Element total = log ? reduce_row(REDUCE_SUM, length, g) : dot(length, g, y);
    FOR_VECTORS(length, {
      Vec gi = load(g + i, n), yi = load(y + i, n);
      store_watched(&peak, dx + i, n, log ? gi - vexp(yi) * total : yi * (gi - total));
    });
  }
  return bound_of(peak);
}
