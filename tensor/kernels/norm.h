/* Layer norm and RMS norm. Backward works a row's statistics out again: the row is in cache anyway.
 */
#pragma once

#include "tensor/kernels/maths.h"
#include "tensor/kernels/reduce.h"

typedef struct {
  Element mean, inverse_deviation;
} RowStatistics;

ALWAYS_INLINE RowStatistics statistics_of(const NormRows *norm, const Element *x) {
  int64_t length = norm->length;
  Element mean = norm->centred ? reduce_row(REDUCE_SUM, length, x) / (Element)length : 0;
  Element squares = SUM_OVER(length, (load(x + i, n) - mean) * (load(x + i, n) - mean));
  return (RowStatistics){mean, 1 / LIBM(sqrt)(squares / (Element)length + (Element)norm->eps)};
}

ALWAYS_INLINE Vec standardised(RowStatistics row, Vec x) {
  return (x - row.mean) * row.inverse_deviation;
}

ALWAYS_INLINE Vec weighted(const Element *weight, int64_t i, int64_t n, Vec v) {
  return weight ? v * load(weight + i, n) : v;
}

static double norm(const NormRows *norm, int64_t rows, void *out, const void *in) {
  const Element *weight = norm->weight, *bias = norm->bias;
  int64_t length = norm->length;
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length) {
    const Element *x = (const Element *)in + at;
    RowStatistics row = statistics_of(norm, x);
    FOR_VECTORS(length, {
      Vec y = weighted(weight, i, n, standardised(row, load(x + i, n)));
      store_watched(&peak, (Element *)out + at + i, n, bias ? y + load(bias + i, n) : y);
    });
  }
  return bound_of(peak);
}

/* With z the standardised row and h = g w: dx = (h - mean(h) - z mean(h z)) / deviation */
static double norm_backward(const NormRows *norm, int64_t rows, void *dx, void *dweight,
                            void *dbias, const void *grad, const void *in) {
  const Element *weight = norm->weight;
  Element *dw = dweight, *db = dbias;
  int64_t length = norm->length;
  Peak peak = {0};
  for (int64_t at = 0; at < rows * length; at += length) {
    const Element *x = (const Element *)in + at, *g = (const Element *)grad + at;
    RowStatistics row = statistics_of(norm, x);
    Element shift = norm->centred ? SUM_OVER(length, weighted(weight, i, n, load(g + i, n))) : 0;
    Element tilt = SUM_OVER(length, weighted(weight, i, n, load(g + i, n)) *
                                        standardised(row, load(x + i, n)));
    shift /= (Element)length;
    tilt /= (Element)length;
    FOR_VECTORS(length, {
      Vec z = standardised(row, load(x + i, n)), gi = load(g + i, n);
      store(dw + i, n, load(dw + i, n) + gi * z);
      store(db + i, n, load(db + i, n) + gi);
      store_watched(&peak, (Element *)dx + at + i, n,
                    (weighted(weight, i, n, gi) - shift - z * tilt) * row.inverse_deviation);
    });
  }
  return bound_of(peak);
}
