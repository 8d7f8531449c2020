/* Runs a sample forward and backward, and compares outcomes. */
#include "table.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

gb_tensor *tensor_of(Array array) {
  if (array.type == ABSENT) return GB_NONE;
  if (array.type == SCALAR) return gb_scalar(array.values[0]);
  gb_tensor *x = gb_from_f64(array.values, array.shape);
  return array.type == GB_F64 ? x : gb_cast(x, (gb_dtype)array.type);
}

Array array_of(gb_tensor *x) {
  if (!x) return (Array){ABSENT};
  Array array = array_new(gb_dtype_of(x), gb_sizes(x));
  gb_read_f64(x, array.values, (size_t)array.count);
  return array;
}

/* Every second element of a wider tensor, from an odd offset. */
static gb_tensor *stepped(gb_tensor *x) {
  gb_shape shape = gb_sizes(x);
  int64_t end = shape.dim[shape.rank - 1] = 2 * shape.dim[shape.rank - 1] + 1;
  gb_tensor *wide = gb_cast(gb_full(shape, 777), (gb_dtype)gb_dtype_of(x));
  return gb_copy_(gb_slice_step(wide, -1, 1, end, 2), x);
}

static gb_tensor *lay_out(gb_tensor *x, Setup setup, unsigned bit) {
  if (x == GB_NONE || !(setup.laid_out & bit) || gb_rank(x) < 1) return x;
  if (setup.layout == EXPANDED) { /* along one dimension, which differs between operands */
    x = gb_expand(gb_slice(x, bit & 0x5 ? -1 : 0, 0, 1), gb_sizes(x));
    return setup.copied ? gb_clone(x) : x;
  }
  if (setup.copied || setup.layout == CONTIGUOUS) return x;
  return setup.layout == STEPPED ? stepped(x)
                                 : gb_transpose(gb_clone(gb_transpose(x, 0, -1)), 0, -1);
}

void make_operands(const Sample *sample, Setup setup, gb_tensor **leaves, gb_tensor **operands) {
  for (int i = 0; i < MAX_OPERANDS; i++) leaves[i] = operands[i] = NULL;
  for (int i = 0; i < sample->count; i++) {
    gb_tensor *x = tensor_of(sample->operands[i]);
    if (is_float(sample->operands[i].type) && !(setup.constant & 1U << i))
      x = leaves[i] = gb_param("operand", x);
    bool target = i == 0 && writes_in_place(sample->row);
    operands[i] = lay_out(target ? gb_clone(x) : x, setup, 1U << i);
    if (target && setup.layout == EXPANDED) operands[i] = gb_clone(operands[i]);
  }
}

gb_tensor *call_op(const Sample *sample, gb_tensor *const *operands) {
  gb_shape shape = {sample->number_count};
  for (int d = 0; d < shape.rank; d++)
    if (fabs(sample->numbers[d]) < INT32_MAX) shape.dim[d] = (int64_t)sample->numbers[d];
  gb_seed(1);
  return sample->row->call(operands, sample->numbers, shape);
}

gb_tensor *weighted_sum(gb_tensor *x) {
  return gb_sum(gb_mul(x, tensor_of(weights(GB_F64, gb_sizes(x)))));
}

Array gradient_of(gb_tensor *leaf) {
  return gb_has_grad(leaf) ? array_of(gb_grad(leaf)) : array_new(gb_dtype_of(leaf), gb_sizes(leaf));
}

Outcome run(const Sample *sample, Setup setup) {
  GB_SCOPE_GUARD;
  gb_clear_error();
  gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
  make_operands(sample, setup, leaves, operands);
  gb_tensor *y = call_op(sample, operands);
  if (!y) return (Outcome){gb_error_kind(gb_last_error())};
  if (writes_in_place(sample->row) && y != operands[0]) fault(sample, "it returned a new handle");

  Outcome outcome = {GB_OK, gb_requires_grad(y), array_of(y)};
  if (!outcome.differentiable) return outcome;
  gb_tensor *incoming = tensor_of(weights(outcome.output.type, outcome.output.shape));
  gb_set_check_nan_inf(false);
  if (gb_backward_from(y, lay_out(incoming, setup, INCOMING), (gb_backward_options){0}) != GB_OK)
    fault(sample, "backward failed: %s", gb_error_message(gb_last_error()));
  gb_set_check_nan_inf(true);
  for (int i = 0; i < sample->count; i++)
    if (leaves[i]) outcome.gradients[i] = gradient_of(leaves[i]);
  return outcome;
}

int faults;

void fault(const Sample *sample, const char *format, ...) {
  faults++;
  fprintf(stderr, "%s %s (%s): ", sample->row->op, sample->label, gb_kernel_tier_name());
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
}

/* Rounding errors follow the size of the terms that an element was summed from, not its own. */
static double typical_size(Array array) {
  double total = 0;
  for (int64_t i = 0; i < array.count; i++)
    if (isfinite(array.values[i])) total += fabs(array.values[i]);
  return total / (double)(array.count + 1);
}

void compare(const Sample *sample, const char *what, Array actual, Array expected,
             double tolerance) {
  if (actual.shape.rank != expected.shape.rank ||
      memcmp(actual.shape.dim, expected.shape.dim, (size_t)actual.shape.rank * sizeof(int64_t)) !=
          0) {
    fault(sample, "%s has the wrong shape", what);
    return;
  }
  double least = 0.02 + (sample->extreme ? 0 : typical_size(expected));
  for (int64_t i = 0; i < expected.count; i++) {
    double a = actual.values[i], e = expected.values[i];
    if (a == e ||
        (isfinite(e) ? fabs(a - e) <= tolerance * (least + fabs(e)) : isnan(a) && isnan(e)))
      continue;
    fault(sample, "element %lld of %s is %.12g, not %.12g", (long long)i, what, a, e);
    return;
  }
}

void compare_outcomes(const Sample *sample, const Outcome *actual, const Outcome *expected) {
  if (actual->status != expected->status) {
    fault(sample, "the status is %s, not %s: %s", gb_status_name(actual->status),
          gb_status_name(expected->status), gb_error_message(gb_last_error()));
    return;
  }
  bool narrow = actual->output.type == GB_F32;
  for (int i = 0; i < sample->count; i++) narrow |= sample->operands[i].type == GB_F32;
  double tolerance = narrow ? 2e-5 : 1e-9;
  compare(sample, "the output", actual->output, expected->output, tolerance);
  for (int i = 0; i < sample->count; i++) {
    char what[] = "the gradient of a";
    what[sizeof what - 2] = (char)('a' + i);
    if (actual->gradients[i].values && expected->gradients[i].values)
      compare(sample, what, actual->gradients[i], expected->gradients[i], tolerance);
  }
}

void expect_refusal(const Sample *sample, gb_status status, gb_status kind) {
  char name[LABEL_SIZE];
  snprintf(name, sizeof name, "%s(", sample->row->op);
  const char *message = gb_error_message(gb_last_error());
  if (status == GB_OK)
    fault(sample, "it was not refused");
  else if (kind != GB_OK && status != kind)
    fault(sample, "the error is %s, not %s: %s", gb_status_name(status), gb_status_name(kind),
          message);
  else if (strncmp(message, name, strlen(name)) != 0)
    fault(sample, "the message does not start with the op: %s", message);
}
