/* Tells the story of a NaN or Inf: where it was born, why, and where its operand came from. */
#include "autograd/blame.h"
#include "autograd/leaf.h"
#include "autograd/trace.h"

#include <inttypes.h>
#include <stdio.h>

enum { NUMBER_SIZE = 32, PHRASE_SIZE = 256 };

static const char *format_number(char *buffer, double value) {
  if (isfinite(value)) sprintf(buffer, "%g", value + 0.0);
  return isfinite(value) ? buffer : isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf";
}
#define NUMBER_TEXT(value) format_number((char[NUMBER_SIZE]){0}, value)

/* "6 NaN", "2 Inf" or "6 NaN and 2 Inf". */
static const char *describe_counts(char *buffer, const Tensor *x) {
  int64_t nans = 0, infinities = 0, index[MAX_RANK] = {0};
  do {
    double value = value_at(x, index);
    nans += isnan(value) != 0;
    infinities += isinf(value) != 0;
  } while (next_index(&x->shape, index));
  if (nans && infinities)
    sprintf(buffer, "%" PRId64 " NaN and %" PRId64 " Inf", nans, infinities);
  else
    sprintf(buffer, "%" PRId64 " %s", nans + infinities, nans ? "NaN" : "Inf");
  return buffer;
}

/* The op that the user would know an element's maker by. */
static const Trace *maker(const Element *element) {
  return element->trace->during ? element->trace->during : element->trace;
}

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

static int64_t count_affected(const Trace *op, const Hazard *hazard) {
  int64_t count = 0, index[MAX_RANK] = {0};
  do {
    double values[OUTPUT + 1];
    operand_values(op, index, values);
    count += hazard->applies(values);
  } while (next_index(&op->output.layout.shape, index));
  return count;
}

/* " at [1] (1 of 2 elements)", or nothing for a single number. */
static const char *describe_place(char *buffer, const gb_shape *shape, const int64_t *index,
                                  int64_t affected) {
  *buffer = '\0';
  if (shape->rank)
    snprintf(buffer, PHRASE_SIZE, " at %s (%" PRId64 " of %" PRId64 " elements)",
             INDEX_TEXT(index, shape->rank), affected, shape_numel(shape));
  return buffer;
}
#define PLACE_TEXT(...) describe_place((char[PHRASE_SIZE]){0}, __VA_ARGS__)

static void add_source(gb_error *error, const Trace *op, int input, double value) {
  StackId source = op->inputs[input].source;
  if (source && source != op->stack)
    error_add_site(error, "source", NULL, source, "The %s came from %s()", NUMBER_TEXT(value),
                   stack_get(source)->op);
}

static bool explain_hazard(gb_error *error, const Element *birth) {
  const Trace *op = maker(birth);
  const gb_shape *shape = &op->output.layout.shape;
  if (!same_shape(shape, &birth->trace->output.layout.shape)) return false;
  double values[OUTPUT + 1];
  operand_values(op, birth->index, values);
  if (op == birth->trace) values[OUTPUT] = birth->value;
  for (const Hazard *hazard = op->op->hazards; hazard && hazard->what; hazard++) {
    if (hazard->in_derivative != (op != birth->trace) || !hazard->applies(values)) continue;
    /* An op that kept only its output has a hazard only where that equals the input. */
    double value = op->inputs[hazard->input].storage ? values[hazard->input] : values[OUTPUT];
    error_set_reason(error, "%s() %s, and its %s is %s%s.", op->name, hazard->what,
                     op->count == 1  ? "input"
                     : hazard->input ? "second operand"
                                     : "first operand",
                     NUMBER_TEXT(value),
                     PLACE_TEXT(shape, birth->index, count_affected(op, hazard)));
    error_set_hint(error, "%s", hazard->hint);
    add_source(error, op, hazard->input, value);
    return true;
  }
  return false;
}

static bool is_not_finite(const double *values) { return !isfinite(values[OUTPUT]); }

static void explain_birth(gb_error *error, const Element *birth) {
  const Trace *trace = birth->trace, *op = maker(birth);
  error_add_site(error, "cause", op->name, op->stack, "The %s was born in %s%s()",
                 NUMBER_TEXT(birth->value), op == trace ? "" : "the derivative of ", op->name);
  if (explain_hazard(error, birth)) return;

  int64_t affected = count_affected(trace, &(Hazard){.applies = is_not_finite});
  const char *place = PLACE_TEXT(&trace->output.layout.shape, birth->index, MAX(affected, 1));
  if (trace->count == 0) {
    error_set_reason(error, "%s() was given %s%s.", op->name, NUMBER_TEXT(birth->value), place);
    error_set_hint(error, "clean or drop such values before they enter the model.");
  } else {
    error_set_reason(error, "%s%s() gave %s%s.", op == trace ? "" : "the derivative of ", op->name,
                     NUMBER_TEXT(birth->value), place);
  }
}

void explain_non_finite(gb_error *error, const Tensor *x) {
  Snapshot snapshot = snapshot_borrow(x);
  Element element;
  if (!first_bad_element(&snapshot, &element)) {
    error_set_reason(error, "unknown: the value was made while NaN checks were off.");
    return;
  }
  const Trace *turned = NULL;     /* where an Inf became NaN */
  const Trace *first_node = NULL; /* the node nearest to the birth */
  for (Element later = element;; later = element) {
    if (maker(&element)->has_node) first_node = maker(&element);
    if (!step_to_cause(&element)) break;
    if (isnan(later.value) && !isnan(element.value)) turned = maker(&later);
  }
  explain_birth(error, &element);
  if (turned && turned != maker(&element))
    error_add_site(error, "spread", turned->name, turned->stack,
                   "The Inf became NaN in %s, from %s()", NODE_NAME(turned->name), turned->name);
  if (first_node) blame_node_named(error, first_node->name, first_node->stack);
}

bool blame_non_finite_loss(const Tensor *loss) {
  RAISE(GB_ERR_NON_FINITE, "the loss is %s.",
        NUMBER_TEXT(element_value(loss->dtype, loss->data, 0)));
  if (error_of_this_call()) explain_non_finite(error_of_this_call(), loss);
  return false;
}

bool blame_non_finite_gradient(const Tensor *grad, const Node *leaf) {
  RAISE(GB_ERR_NON_FINITE, "the gradient of \"%.200s\" %s has %s.", leaf_of_node(leaf)->name,
        SHAPE_TEXT(grad->shape), describe_counts((char[PHRASE_SIZE]){0}, grad));
  if (error_of_this_call()) explain_non_finite(error_of_this_call(), grad);
  return false;
}
