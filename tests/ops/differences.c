/* Derivatives against central differences, in f64. */
#include "table.h"

#include <math.h>

#define STEP 0x1p-21 /* half the spacing of the samples' values, so no kink is crossed */

/* A number made from the op's output, or NULL if that has no derivative to check. */
typedef gb_tensor *(*Objective)(gb_tensor *output, gb_tensor *const *leaves);

static gb_tensor *weighted_sum(gb_tensor *x) {
  return gb_sum(gb_mul(x, tensor_of(weights(GB_F64, gb_sizes(x)))));
}

static gb_tensor *evaluate(const Sample *sample, Objective objective, gb_tensor **leaves) {
  gb_tensor *operands[MAX_OPERANDS];
  make_operands(sample, (Setup){0}, leaves, operands);
  return objective(call_op(sample, operands), leaves);
}

static double nudged(const Sample *sample, Objective objective, double *value, double step) {
  TEMPORARIES;
  gb_tensor *leaves[MAX_OPERANDS];
  *value += step;
  double result = gb_item(evaluate(sample, objective, leaves));
  *value -= step;
  return result;
}

static void check_objective(const Sample *sample, Objective objective) {
  Outcome plain = run(sample, (Setup){0});
  if (!plain.differentiable || plain.output.type != GB_F64) return;
  for (int64_t e = 0; e < plain.output.count; e++)
    if (!isfinite(plain.output.values[e])) return; /* the mean of nothing */

  gb_tensor *leaves[MAX_OPERANDS], *y = evaluate(sample, objective, leaves);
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
      slopes.values[e] = (nudged(sample, objective, &x.values[e], STEP) -
                          nudged(sample, objective, &x.values[e], -STEP)) /
                         (2 * STEP);
    compare(sample, i ? "a later operand's gradient" : "the first operand's gradient",
            gradient_of(leaves[i]), slopes, tolerance);
  }
}

static gb_tensor *of_output(gb_tensor *output, gb_tensor *const *leaves) {
  (void)leaves;
  return weighted_sum(output);
}

void check_first_derivatives(const Sample *sample) { check_objective(sample, of_output); }

/* The square makes the incoming gradient depend on the operands too, so that the derivative of
 * the op's backward is checked with respect to both. */
static gb_tensor *of_gradients(gb_tensor *output, gb_tensor *const *leaves) {
  gb_tensor *shifted = gb_add(output, gb_scalar(1)), *y = weighted_sum(gb_mul(shifted, shifted));
  gb_tensor *total = y;
  for (int i = 0; i < MAX_OPERANDS; i++)
    if (leaves[i])
      total = gb_add(total, gb_mul(weighted_sum(gb_derivative(y, leaves[i])), gb_scalar(i + 1)));
  return total;
}

void check_second_derivatives(const Sample *sample) { check_objective(sample, of_gradients); }
