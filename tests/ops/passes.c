/* Other ways to the gradients that run() gives. */
#include "table.h"

/* A pass that records, as gb_derivative()'s does, takes ordinary ops in place of fused kernels. */
void check_recorded_backward(const Sample *sample) {
  Outcome expected = run(sample, (Setup){0}), actual = expected;
  if (!expected.differentiable) return;
  gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
  make_operands(sample, (Setup){0}, leaves, operands);
  gb_set_check_nan_inf(false);
  gb_tensor *loss = weighted_sum(call_op(sample, operands));
  for (int i = 0; i < sample->count; i++)
    if (leaves[i]) actual.gradients[i] = array_of(gb_derivative(loss, leaves[i]));
  gb_set_check_nan_inf(true);
  for (int i = 0; i < sample->count; i++)
    if (leaves[i] && !actual.gradients[i].values) fault(sample, "operand %d has no derivative", i);
  compare_outcomes(sample, &actual, &expected);
}

static gb_status compare_backward(const Sample *sample, gb_tensor *loss, gb_tensor *const *leaves,
                                  const Outcome *expected) {
  gb_set_check_nan_inf(false);
  Outcome actual = {gb_backward(loss), true, expected->output};
  gb_set_check_nan_inf(true);
  for (int i = 0; i < sample->count; i++)
    if (leaves[i]) actual.gradients[i] = gradient_of(leaves[i]);
  if (actual.status == GB_OK) compare_outcomes(sample, &actual, expected);
  return actual.status;
}

/* Some derivatives add straight into the gradient that their input has gathered so far. */
void check_accumulation(const Sample *sample) {
  Outcome expected = run(sample, (Setup){0});
  if (!expected.differentiable || writes_in_place(sample->row)) return;
  gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS], *loss = gb_scalar(0);
  make_operands(sample, (Setup){0}, leaves, operands);
  for (int use = 0; use < 3; use++)
    loss = gb_add(loss, gb_mul(weighted_sum(call_op(sample, operands)), gb_scalar(use ? 1.5 : -2)));
  if (compare_backward(sample, loss, leaves, &expected) != GB_OK)
    fault(sample, "%s", gb_error_text(gb_last_error()));
}

/* An op leaves its operands alone. If one of those, or the output, is overwritten afterwards, the
 * gradients are still right or the pass fails. */
void check_overwriting(const Sample *sample) {
  Outcome expected = run(sample, (Setup){0});
  for (int i = 0; i <= sample->count && expected.status == GB_OK; i++) {
    TEMPORARIES;
    gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
    make_operands(sample, (Setup){0}, leaves, operands);
    gb_tensor *output = call_op(sample, operands),
              *victim = i < sample->count ? operands[i] : output;
    if (victim == GB_NONE) continue;
    if (victim != output) compare(sample, "an operand", array_of(victim), sample->operands[i], 0);
    if (!expected.differentiable) continue;

    gb_tensor *loss = weighted_sum(output);
    if (!gb_fill_(gb_detach(victim), 0)) gb_clear_error(); /* an expanded output refuses */
    gb_status status = compare_backward(sample, loss, leaves, &expected);
    if (status != GB_OK && status != GB_ERR_SAVED_VALUE_CHANGED)
      fault(sample, "%s", gb_error_text(gb_last_error()));
  }
}
