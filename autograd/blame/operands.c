#include "autograd/blame/operands.h"

#include "autograd/blame.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The first value of each input that feeds the output at `index`, and the output's own. */
static void operand_values(const Trace *op, const int64_t *index, double *values) {
  for (int i = 0; i <= OUTPUT; i++) values[i] = NAN;
  for (int i = 0; i < MIN(op->count, MAX_FIXED_INPUTS); i++) {
    Region region;
    if (op->inputs[i].storage && feeding_region(op, i, index, &region))
      snapshot_read(&op->inputs[i], region.begin, &values[i]);
  }
  snapshot_read(&op->output, index, &values[OUTPUT]);
}

const char *describe_place(char *buffer, const Trace *op, const int64_t *index,
                           const Hazard *hazard) {
  const gb_shape *shape = &op->output.layout.shape;
  if (shape->rank == 0) return "";
  int64_t count = 0, at[MAX_RANK] = {0};
  do {
    double values[OUTPUT + 1];
    if (hazard) operand_values(op, at, values);
    count += hazard ? hazard->applies(values)
                    : snapshot_read(&op->output, at, values) && !isfinite(values[0]);
  } while (next_index(shape, at));
  int length = sprintf(buffer, " at %s", INDEX_TEXT(index, shape->rank));
  if (count)
    sprintf(buffer + length, " (%" PRId64 " of %" PRId64 " elements)", count, shape_numel(shape));
  return buffer;
}

static const Hazard *find_hazard(const Element *birth, double *values) {
  const Trace *op = maker(birth);
  bool in_derivative = op != birth->trace;
  if (!op->op->hazards || !same_shape(&op->output.layout.shape, &birth->trace->output.layout.shape))
    return NULL;
  operand_values(op, birth->index, values);
  if (!in_derivative) values[OUTPUT] = birth->value;
  for (const Hazard *hazard = op->op->hazards; hazard->what; hazard++)
    if (hazard->in_derivative == in_derivative && hazard->applies(values)) return hazard;
  return NULL;
}

static Diagnosis explain_hazard(gb_error *error, const Element *birth, const Hazard *hazard,
                                const double *values) {
  const Trace *op = maker(birth);
  const char *place = PLACE_TEXT(op, birth->index, hazard);
  error_set_hint(error, "%s", hazard->hint);
  if (hazard->input == NO_INPUT) {
    error_set_reason(error, "%s() %s%s.", op->name, hazard->what, place);
    return (Diagnosis){0};
  }
  /* A derivative that kept only the output has hazards only where that equals the input. */
  double value =
      values[op->inputs[hazard->input].storage || op == birth->trace ? hazard->input : OUTPUT];
  const char *product = isnan(birth->value) && strstr(hazard->what, "infinite derivative")
                            ? " The gradient that arrives there is 0, and 0 * Inf is NaN."
                            : "";
  bool both_known = op->count == 2 && !isnan(values[0]) && !isnan(values[1]);
  if (both_known && op->op->kernel == KERNEL_div)
    error_set_reason(error, "%s() %s: %s / %s%s.", op->name, hazard->what, NUMBER_TEXT(values[0]),
                     NUMBER_TEXT(values[1]), place);
  else if (both_known)
    error_set_reason(error, "%s() %s, and its operands are %s and %s%s.%s", op->name, hazard->what,
                     NUMBER_TEXT(values[0]), NUMBER_TEXT(values[1]), place, product);
  else
    error_set_reason(error, "%s() %s, and its %s is %s%s.%s", op->name, hazard->what,
                     hazard->input ? "second operand" : "input",
                     isnan(value) ? "unknown" : NUMBER_TEXT(value), place, product);
  return (Diagnosis){strncmp(hazard->what, "overflows", strlen("overflows")) == 0, value,
                     isnan(value) ? 0 : op->inputs[hazard->input].source};
}

/* Scaling is a way to overflow, so this takes the call that wrote the value, and looks through
 * none. */
static Diagnosis largest_operand(const Element *birth) {
  const Trace *trace = birth->trace;
  Diagnosis largest = {true};
  for (int i = 0; i < trace->count; i++) {
    const Snapshot *input = &trace->inputs[i];
    Region region;
    int64_t index[MAX_RANK];
    if (!input->storage || !feeding_region(trace, i, birth->index, &region)) continue;
    memcpy(index, region.begin, sizeof index);
    do {
      double value;
      if (snapshot_read(input, index, &value) && !(fabs(value) <= fabs(largest.operand)))
        largest = (Diagnosis){true, value, input->writer};
    } while (isfinite(largest.operand) && region_next(&region, input->layout.shape.rank, index));
  }
  return largest;
}

Diagnosis diagnose(gb_error *error, const Element *birth) {
  const Trace *trace = birth->trace, *op = maker(birth);
  double values[OUTPUT + 1];
  const Hazard *hazard = find_hazard(birth, values);
  if (hazard) return explain_hazard(error, birth, hazard, values);

  const char *place = PLACE_TEXT(trace, birth->index, NULL),
             *within = op == trace ? "" : "the derivative of ";
  Diagnosis largest = largest_operand(birth);
  if (trace->count == 0 || !isfinite(largest.operand)) {
    error_set_reason(error, "%s%s() %s %s%s.", within, op->name,
                     trace->output.version ? "wrote" : "was given", NUMBER_TEXT(birth->value),
                     place);
    error_set_hint(error, "clean such values, or drop them, before they enter the model.");
    return (Diagnosis){false, largest.operand, largest.source};
  }
  if (fabs(largest.operand) < 1e4) {
    error_set_reason(error, "%s%s() gave %s%s, for a reason that is unknown.", within, op->name,
                     NUMBER_TEXT(birth->value), place);
    return (Diagnosis){0};
  }
  error_set_reason(error, "%s%s() overflows %s%s, with an operand of %g.", within, op->name,
                   dtype_name(trace->output.dtype), place, largest.operand);
  error_set_hint(
      error, "%s",
      op == trace ? "scale or normalise the values before they get here."
                  : "the gradient explodes on its way back; scale the loss or the weights down.");
  return largest;
}

const char *how_it_turned(const Element *turn) {
  const Trace *trace = turn->trace;
  double values[OUTPUT + 1];
  operand_values(trace, turn->index, values);
  bool pointwise = trace->op->kernel != KERNEL_copy && trace->count >= 2;
  if (pointwise && (values[0] == 0 || values[1] == 0)) return " (0 * Inf)";
  if (pointwise && isinf(values[0]) && isinf(values[1]))
    return trace->op->kernel == KERNEL_div ? " (Inf / Inf)" : " (Inf - Inf)";
  return "";
}

bool had_zero_gradient(const Element *element) {
  double values[OUTPUT + 1];
  operand_values(element->trace, element->index, values);
  return values[0] == 0 || values[1] == 0;
}
