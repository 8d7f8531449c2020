/* Layer norm and RMS norm. Backward works a row's statistics out again: the row is in cache anyway.
 */
#pragma once

#include "tensor/kernels/maths.h"
#include "tensor/kernels/reduce.h"

typedef struct {
  Element mean, inverse_deviation;
} RowStatistics;

ALWAYS_INLINE void find_statistics(RowStatistics *out, const NormRows *norm, int64_t rows,
                                   const Element *x) {
  int64_t length = norm->length;
  for (int64_t r = 0; r < rows; r++)
    out[r].mean =
        norm->centred ? reduce_row(REDUCE_SUM, length, x + r * length) / (Element)length : 0;
  for (int64_t r = 0; r < rows; r++, x += length) {
    Element mean = out[r].mean;
    Element squares = SUM_OVER(length, (load(x + i, n) - mean) * (load(x + i, n) - mean));
    out[r].inverse_deviation = 1 / LIBM(sqrt)(squares / (Element)length + (Element)norm->eps);
  }
}

ALWAYS_INLINE Vec standardised(RowStatistics row, Vec x) {
  return (x - row.mean) * row.inverse_deviation;
}

ALWAYS_INLINE Vec weighted(const Element *weight, int64_t i, int64_t n, Vec v) {
  return weight ? v * load(weight + i, n) : v;
}

static double norm(const NormRows *norm, int64_t rows, void *out, const void *in) {
  const Element *weight = norm->weight, *bias = norm->bias, *x = in;
  Element *y = out;
  int64_t length = norm->length;
  Peak peak = {0};
  FOR_ROW_BATCHES(rows, length, {
    RowStatistics statistics[LANES];
    find_statistics(statistics, norm, batch, x);
    for (int64_t r = 0; r < batch; r++, x += length, y += length) {
      const RowStatistics row = statistics[r];
      FOR_VECTORS(length, {
        Vec v = weighted(weight, i, n, standardised(row, load(x + i, n)));
        store_watched(&peak, y + i, n, bias ? v + load(bias + i, n) : v);
      });
    }
  });
  return bound_of(peak);
}

/* With z the standardised row and h = g w: dx = (h - mean(h) - z mean(h z)) / deviation */
static double norm_backward(const NormRows *norm, int64_t rows, void *out, void *dweight,
                            void *dbias, const void *grad, const void *in) {
  const Element *weight = norm->weight, *x = in, *g = grad;
  Element *dx = out, *dw = dweight, *db = dbias;
  int64_t length = norm->length;
  Peak peak = {0};
  FOR_ROW_BATCHES(rows, length, {
    RowStatistics statistics[LANES];
    find_statistics(statistics, norm, batch, x);
    Element shifts[LANES], tilts[LANES];
    for (int64_t r = 0, at = 0; r < batch; r++, at += length) {
      const RowStatistics row = statistics[r];
      shifts[r] = norm->centred ? SUM_OVER(length, weighted(weight, i, n, load(g + at + i, n))) : 0;
      tilts[r] = SUM_OVER(length, weighted(weight, i, n, load(g + at + i, n)) *
                                      standardised(row, load(x + at + i, n)));
    }
    for (int64_t r = 0; r < batch; r++, x += length, g += length, dx += length) {
      const RowStatistics row = statistics[r];
      const Element shift = shifts[r] / (Element)length, tilt = tilts[r] / (Element)length;
      FOR_VECTORS(length, {
        Vec z = standardised(row, load(x + i, n)), gi = load(g + i, n);
        store(dw + i, n, load(dw + i, n) + gi * z);
        store(db + i, n, load(db + i, n) + gi);
        store_watched(&peak, dx + i, n,
                      (weighted(weight, i, n, gi) - shift - z * tilt) * row.inverse_deviation);
      });
    }
  });
  return bound_of(peak);
}
