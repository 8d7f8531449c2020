/* Each optimiser's whole update, in one pass over the weights. */
#pragma once

#include "tensor/kernels/maths.h"

ALWAYS_INLINE void update(bool write, Peak *peak, void *array, int64_t i, int64_t n, Vec value) {
  watch(peak, n, value);
  if (write) store((Element *)array + i, n, value);
}

ALWAYS_INLINE Vec at(const void *array, int64_t i, int64_t n) {
  return load((const Element *)array + i, n);
}

/* A running mean of a gradient that stays 0 decays into the subnormals, where it would stick and
 * slow every later step down. That far below eps it cannot move a weight. */
ALWAYS_INLINE Vec flush_tiny(Vec v) {
  const Element smallest = sizeof(Element) == 4 ? CONSTANT(0x1p-122) : CONSTANT(0x1p-1000);
  return zero_unless(~(magnitude(v) < smallest), v);
}

static double adamw(const AdamStep *step, bool write, int64_t count, void *weights,
                    const void *grad, void *mean, void *square_mean) {
  const Element decay = (Element)step->decay, step_size = (Element)step->step_size;
  const Element first = (Element)step->first_rate, second = (Element)step->second_rate;
  const Element keep = (Element)(1 - step->second_rate), eps = (Element)step->eps;
  const Element correction = (Element)step->root_correction;
  Peak peak = {0};
  FOR_VECTORS(count, {
    Vec g = at(grad, i, n), m = at(mean, i, n);
    m = flush_tiny(m + first * (g - m));
    Vec v = flush_tiny(keep * at(square_mean, i, n) + second * g * g);
    Vec change = step_size * m / (vsqrt(v) * correction + eps);
    update(write, &peak, mean, i, n, m);
    update(write, &peak, square_mean, i, n, v);
    update(write, &peak, weights, i, n, decay * at(weights, i, n) - change);
  });
  return bound_of(peak);
}

static double sgd(const SgdStep *step, bool write, int64_t count, void *weights, const void *grad,
                  void *velocity) {
  const Element rate = (Element)step->learning_rate, momentum = (Element)step->momentum;
  const Element decay = (Element)step->weight_decay;
  Peak peak = {0};
  FOR_VECTORS(count, {
    Vec w = at(weights, i, n);
    Vec direction = at(grad, i, n) + decay * w;
    if (velocity) {
      direction = flush_tiny(direction + momentum * at(velocity, i, n));
      update(write, &peak, velocity, i, n, direction);
    }
    update(write, &peak, weights, i, n, w - rate * direction);
  });
  return bound_of(peak);
}
