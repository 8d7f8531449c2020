/* Softmax and log-softmax of each row. `out` may be the same memory as an input. */
#pragma once

#include "tensor/kernels/maths.h"
#include "tensor/kernels/reduce.h"

typedef enum { SOFTMAX, LOG_SOFTMAX, SOFTMAX_OR_ZEROS } SoftmaxKind;

/* The rows lie `stride` apart. */
ALWAYS_INLINE void softmax_batch(SoftmaxKind kind, Peak *peak, int64_t rows, int64_t length,
                                 int64_t stride, Element *out, const Element *x) {
  Element shifts[LANES], totals[LANES];
  for (int64_t r = 0; r < rows; r++) {
    shifts[r] = reduce_row(REDUCE_MAX, length, x + r * stride);
    if (kind == SOFTMAX_OR_ZEROS && shifts[r] == -INFINITY) shifts[r] = 0;
  }
  for (int64_t r = 0, at = 0; r < rows; r++, at += stride) {
    const Element shift = shifts[r];
    totals[r] = SUM_OVER(length, ({
                           Vec e = vexp(load(x + at + i, n) - shift);
                           if (kind != LOG_SOFTMAX) store(out + at + i, n, e);
                           e;
                         }));
  }
  Vec total = load_or(totals, rows, 1);
  store(totals, LANES, kind == LOG_SOFTMAX ? vlog(total) : zero_unless(total != 0, 1 / total));
  for (int64_t r = 0, at = 0; r < rows; r++, at += stride) {
    const Element shift = shifts[r], factor = totals[r];
    FOR_VECTORS(length, {
      store_watched(peak, out + at + i, n,
                    kind == LOG_SOFTMAX ? load(x + at + i, n) - shift - factor
                                        : load(out + at + i, n) * factor);
    });
  }
}

static double softmax(bool log, int64_t rows, int64_t length, void *out, const void *x) {
  Peak peak = {0};
  FOR_ROW_BATCHES(rows, length, {
    Element *to = (Element *)out + first * length;
    const Element *from = (const Element *)x + first * length;
    if (log)
      softmax_batch(LOG_SOFTMAX, &peak, batch, length, length, to, from);
    else
      softmax_batch(SOFTMAX, &peak, batch, length, length, to, from);
  });
  return bound_of(peak);
}

static void masked_softmax(int64_t rows, int64_t length, int64_t visible, double scale,
                           void *scores, Matrix mask) {
  FOR_ROW_BATCHES(rows, length, {
    /* A batch's rows all run to the same whole vector, with -inf for what they do not see. */
    int64_t visited = MIN(whole_vectors(visible + first + batch - 1), length);
    for (int64_t r = first; r < first + batch; r++) {
      Element *row = (Element *)scores + r * length;
      const Element *added = mask.data ? matrix_from(mask, r, 0).data : NULL;
      FOR_VECTORS(visited, {
        Vec v = load(row + i, n) * (Element)scale;
        if (added) v += load(added + i, n);
        Mask seen = first_lanes(MAX(MIN(visible + r - i, LANES), 0));
        store(row + i, n, choose(seen, v, splat(-INFINITY)));
      });
      FOR_VECTORS(length - visited, { store(row + visited + i, n, (Vec){0}); });
    }
    Element *start = (Element *)scores + first * length;
    softmax_batch(SOFTMAX_OR_ZEROS, &(Peak){0}, batch, visited, length, start, start);
  });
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
