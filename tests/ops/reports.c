/* What errors say about each op. */
#include "support.h"
#include "table.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

void check_bad_handles(const Sample *sample) {
  gb_tensor *stale = gb_scalar(1);
  gb_drop(stale);
  gb_tensor *const handles[] = {NULL, stale, GB_NONE};
  for (int i = 0; i < sample->count; i++)
    for (int h = 0; h < 3; h++) {
      /* A row that leaves out an operand somewhere has only its first as surely required. */
      if (handles[h] == GB_NONE && i > 0 && strstr(sample->row->cases, "none")) continue;
      Sample bad = variant_of(sample, ", with %s for operand %d",
                              (const char *[]){"NULL", "a stale handle", "GB_NONE"}[h], i);
      gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
      make_operands(sample, (Setup){0}, leaves, operands);
      operands[i] = handles[h];
      gb_clear_error();
      gb_status status = call_op(sample, operands) ? GB_OK : gb_error_kind(gb_last_error());
      expect_refusal(&bad, status, handles[h] == stale ? GB_ERR_STALE_HANDLE : GB_ERR_ARGUMENT);
    }
}

void check_node_name(const Sample *sample) {
  gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
  make_operands(sample, (Setup){0}, leaves, operands);
  gb_tensor *y = call_op(sample, operands);
  if (!y || !gb_requires_grad(y)) return;

  char op[LABEL_SIZE] = "", expected[2 * LABEL_SIZE], *printed, *end = op;
  for (const char *c = sample->row->op; *c; c++)
    if (*c != '_') *end++ = (char)(c == sample->row->op || c[-1] == '_' ? toupper(*c) : *c);
  snprintf(expected, sizeof expected, " from %sGradNode", op);
  size_t size;
  FILE *stream = open_memstream(&printed, &size);
  gb_fprint(stream, y);
  fclose(stream);
  if (!strstr(printed, expected)) fault(sample, "it prints as %.60s", printed);
  free(printed);
}

static gb_tensor *element_of(gb_tensor *x, int64_t position) {
  return gb_select(gb_reshape(x, GB_SHAPE(-1)), 0, position);
}

typedef struct {
  int operand; /* -1 for nowhere */
  int64_t position;
} Spot;

static Array nan_at(const Sample *sample, int operand, Spot spot) {
  Array array = array_new(GB_F64, sample->operands[operand].shape);
  if (spot.operand == operand) array.values[spot.position] = NAN;
  return array;
}

/* The op's output when one line supplies a NaN at `culprit`, and another line one at `decoy`. */
static gb_tensor *output_with_nans(const Sample *sample, Spot culprit, Spot decoy, int *line) {
  gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
  make_operands(sample, (Setup){0}, leaves, operands);
  for (int i = 0; i < sample->count; i++) {
    if (!leaves[i]) continue;
    gb_shape shape = sample->operands[i].shape;
    const double *values = nan_at(sample, i, culprit).values;
    operands[i] = gb_add(operands[i], AT(*line, gb_from_f64(values, shape)));
    operands[i] = gb_add(operands[i], gb_from_f64(nan_at(sample, i, decoy).values, shape));
  }
  return call_op(sample, operands);
}

/* The loss is each output element that the culprit spoils and the decoy does not. So an op that
 * claims too few of its inputs for an element is blamed itself, and one that claims too many gets
 * the decoy blamed. */
static bool is_traced(const Sample *sample, Spot culprit, Spot decoy, int most_losses) {
  TEMPORARIES;
  const Spot nowhere = {-1};
  int line = 0;
  Array spoiled = array_of(output_with_nans(sample, culprit, nowhere, &line));
  Array decoyed = array_of(output_with_nans(sample, nowhere, decoy, &line));
  gb_tensor *output = output_with_nans(sample, culprit, decoy, &line);
  for (int64_t e = spoiled.count; e-- > 0;) {
    if (!isnan(spoiled.values[e]) || !isfinite(decoyed.values[e])) continue;
    gb_tensor *loss = element_of(output, e);
    if (!gb_requires_grad(loss) || most_losses-- == 0) break;
    if (gb_backward(loss) == GB_ERR_NON_FINITE && site_line(0) == line) continue;
    fault(sample, "a NaN at %d of operand %d, with a decoy at %d of operand %d, in output %d:\n%s",
          (int)culprit.position, culprit.operand, (int)decoy.position, decoy.operand, (int)e,
          gb_error_text(gb_last_error()));
    return false;
  }
  return true;
}

void check_nan_is_traced(const Sample *sample) {
  enum { SPOTS_PER_OPERAND = 3 };
  Spot spots[1 + SPOTS_PER_OPERAND * MAX_OPERANDS] = {{-1}};
  int count = 1, wanted = sample->row->elementwise ? 2 : SPOTS_PER_OPERAND;
  for (int i = 0; i < sample->count; i++) {
    const Array *x = &sample->operands[i];
    for (int s = 0; s < wanted && s < x->count && x->type == GB_F64; s++)
      spots[count++] = (Spot){i, (int64_t[]){0, x->count - 1, x->count / 2}[s]};
  }
  for (int culprit = 1; culprit < count; culprit++)
    for (int decoy = 0; decoy < count; decoy++)
      if (!is_traced(sample, spots[culprit], spots[decoy], INT_MAX)) return;
}

/* The last element is in a vector's tail, and in the last thread's part. */
void check_last_nan_is_traced(const Sample *sample) {
  for (int i = 0; i < sample->count; i++) {
    if (sample->operands[i].type != GB_F64) continue;
    for (int tier = 0; use_tier(tier); tier++)
      is_traced(sample, (Spot){i, sample->operands[i].count - 1}, (Spot){-1}, 1);
  }
}

/* The same through the op's derivative, for a NaN in each element of the incoming gradient. */
void check_nan_gradient_is_traced(const Sample *sample) {
  Outcome healthy = run(sample, (Setup){0});
  for (int i = 0; i < sample->count; i++)
    for (int64_t e = 0; e < healthy.gradients[i].count; e++)
      if (!isfinite(healthy.gradients[i].values[e])) return;
  for (int64_t e = 0; e < healthy.output.count && healthy.differentiable; e++) {
    TEMPORARIES;
    gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
    make_operands(sample, (Setup){0}, leaves, operands);
    Array incoming = weights(GB_F64, healthy.output.shape);
    incoming.values[e] = NAN;
    int line;
    gb_tensor *seed = AT(line, gb_from_f64(incoming.values, incoming.shape));
    gb_status status = gb_backward_from(call_op(sample, operands), seed, (gb_backward_options){0});
    bool noticed = status == GB_ERR_NON_FINITE && site_line(0) == line, harmless = status == GB_OK;
    for (int i = 0; i < sample->count && harmless; i++)
      harmless = !leaves[i] || isfinite(gb_item(gb_sum(tensor_of(gradient_of(leaves[i])))));
    if (noticed || harmless) continue;
    fault(sample, "a NaN at %d of the incoming gradient gave %s:\n%s", (int)e,
          gb_status_name(status), gb_error_text(gb_last_error()));
    return;
  }
}

/* An op that works out a bound on its output, and does not scan it, must not set that too low. */
static void check_scaled(const Sample *sample, int type, double factor) {
  TEMPORARIES;
  Sample huge = variant_of(sample, ", as %s times %g", type_names[type], factor);
  for (int i = 0; i < huge.count; i++) {
    Array x = huge.operands[i];
    for (int64_t e = 0; e < x.count && x.type == GB_F64; e++)
      x.values[e] = (fabs(x.values[e]) + 3) / 6 * factor;
    retype(&huge, i, type);
  }
  gb_tensor *leaves[MAX_OPERANDS], *operands[MAX_OPERANDS];
  make_operands(&huge, (Setup){0}, leaves, operands);
  gb_tensor *y = call_op(&huge, operands);
  Array output = array_of(y);
  int64_t e = 0;
  while (e < output.count && isfinite(output.values[e])) e++;
  if (e == output.count || !gb_requires_grad(y)) return;
  gb_status status = gb_backward(element_of(y, e));
  const char *report = gb_error_text(gb_last_error());
  if (status != GB_ERR_NON_FINITE || !strstr(report, "the loss is") ||
      strstr(report, "Cause: unknown"))
    fault(&huge, "output %d is %g, and backward said:\n%s", (int)e, output.values[e], report);
}

void check_overflow_is_noticed(const Sample *sample) {
  check_scaled(sample, GB_F32, 1e3);
  check_scaled(sample, GB_F32, 3e19);
  check_scaled(sample, GB_F32, 3e38);
  check_scaled(sample, GB_F64, 1e300);
  check_scaled(sample, GB_F64, 1.7e308);
}
