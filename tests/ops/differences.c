/* Derivatives against central differences, in f64. */
#include "table.h"

#include <math.h>

#define STEP 0x1p-21 /* half the spacing of the samples' values, so no kink is crossed */

/* A number whose gradient needs the op's derivatives up to `order`. The square makes the incoming
 * gradient depend on the operands too, so that a backward op is differentiated in both. */
static gb_tensor *evaluate(const Sample *sample, int order, gb_tensor **leaves) {
  gb_tensor *operands[MAX_OPERANDS];
  make_operands(sample, (Setup){0}, leaves, operands);
  gb_tensor *output = call_op(sample, operands);
  gb_tensor *total =
      weighted_sum(order == 1 ? output : gb_mul(output, gb_add(output, gb_scalar(1))));
  for (; order > 1; order--) {
    gb_tensor *lower = total;
    for (int i = 0; i < MAX_OPERANDS; i++)
      if (leaves[i])
        total =
            gb_add(total, gb_div(weighted_sum(gb_derivative(lower, leaves[i])), gb_scalar(i + 1)));
  }
  return total;
}

static double nudged(const Sample *sample, int order, double *value, double step) {
  TEMPORARIES;
  gb_tensor *leaves[MAX_OPERANDS];
  *value += step;
  double result = gb_item(evaluate(sample, order, leaves));
  *value -= step;
  return result;
}

static void check_order(const Sample *sample, int order) {
  Outcome plain = run(sample, (Setup){0});
  if (!plain.differentiable || plain.output.type != GB_F64) return;
  for (int64_t e = 0; e < plain.output.count; e++)
    if (!isfinite(plain.output.values[e])) return; /* the mean of nothing */

  gb_tensor *leaves[MAX_OPERANDS], *y = evaluate(sample, order, leaves);
  if (gb_backward(y) != GB_OK) {
    fault(sample, "%s", gb_error_text(gb_last_error()));
    return;
  }
  /* A difference of two values near y is good to about 1e-16 y / STEP. */
  double tolerance = 1e-6 + 1e-7 * fabs(gb_item(y));
  for (int i = 0; i < sample->count; i++) {
    if (!leaves[i]) continue;
    Array x = sample->operands[i], slopes = array_new(GB_F64, x.shape);
    for (int64_t e = 0; e < x.count; e++)
      slopes.values[e] =
          (nudged(sample, order, &x.values[e], STEP) - nudged(sample, order, &x.values[e], -STEP)) /
          (2 * STEP);
    compare(sample, i ? "a later operand's gradient" : "the first operand's gradient",
            gradient_of(leaves[i]), slopes, tolerance);
  }
}

void check_first_derivatives(const Sample *sample) { check_order(sample, 1); }
void check_second_derivatives(const Sample *sample) { check_order(sample, 2); }
void check_third_derivatives(const Sample *sample) { check_order(sample, 3); }
