/* Both ends of the exchange with write_reference.py, which describes the formats. A request's
 * fingerprint covers all that PyTorch is given, so an answer that is out of date is not found. */
#include "table.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_STORED = 100, BUCKETS = 7 };

static char *describe(const Sample *sample) {
  json_t *operands = json_array(), *numbers = json_array();
  for (const Array *x = sample->operands; x < sample->operands + sample->count; x++) {
    json_t *shape = json_array();
    for (int d = 0; d < x->shape.rank; d++)
      json_array_append_new(shape, json_integer(x->shape.dim[d]));
    json_array_append_new(operands, json_pack("[so]", type_names[x->type], shape));
  }
  for (int i = 0; i < sample->number_count; i++)
    json_array_append_new(numbers, json_sprintf("%.17g", sample->numbers[i]));
  json_t *request =
      json_pack("{ss ss so so si si si}", "op", sample->row->op, "expression", sample->row->torch,
                "operands", operands, "numbers", numbers, "weights", WEIGHT_PERIOD, "longest",
                LONGEST_STORED, "buckets", BUCKETS);
  char *text = json_dumps(request, JSON_COMPACT);
  json_decref(request);
  return text;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 32;
}

/* Writes the request to `out`, unless that is NULL, and returns its fingerprint. */
static uint32_t request(const Sample *sample, FILE *out) {
  char *text = describe(sample);
  uint64_t hash = 0;
  for (const char *c = text; *c; c++) hash = mix(hash, (uint8_t)*c);
  if (out) fprintf(out, "%s\n", text);
  free(text);
  for (int i = 0; i <= sample->count; i++) {
    Array x = i < sample->count ? sample->operands[i] : weights(GB_F64, GB_SHAPE(WEIGHT_PERIOD));
    for (int64_t e = 0; e < x.count; e++) {
      uint64_t bits;
      memcpy(&bits, &x.values[e], sizeof bits);
      hash = mix(hash, bits);
    }
    if (out && x.count) fwrite(x.values, sizeof(double), (size_t)x.count, out);
  }
  return (uint32_t)hash;
}

void write_request(const Sample *sample) {
  if (sample->row->torch && !sample->error) printf("%08" PRIx32 "\n", request(sample, stdout));
}

/* The file's lines, each under its first two words. */
static json_t *answers(void) {
  static json_t *lines;
  if (lines) return lines;
  lines = json_object();
  FILE *file = fopen(REFERENCE_PATH, "r");
  char *line = NULL;
  for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
    char *colon = strchr(line, ':');
    if (colon) *colon = '\0', json_object_set_new(lines, line, json_string(colon + 1));
  }
  free(line);
  if (file) fclose(file);
  return lines;
}

static int64_t stored_count(int64_t count) { return count > LONGEST_STORED ? BUCKETS : count; }

static Array parse_array(char **text) {
  int type = GB_F32;
  *text += strspn(*text, " ");
  while (type < GB_BOOL && strncmp(*text, type_names[type], strlen(type_names[type])) != 0) type++;
  gb_shape shape = {0};
  for (*text += strlen(type_names[type]) + 1; **text != ']'; *text += **text == ',')
    shape.dim[shape.rank++] = strtol(*text, text, 10);
  ++*text;
  Array array = array_new(type, shape);
  array.count = stored_count(array.count);
  for (int64_t i = 0; i < array.count; i++) array.values[i] = strtod(*text, text);
  return array;
}

static void fold(Array *array) {
  if (array->count == stored_count(array->count)) return;
  Array weight = weights(GB_F64, array->shape), sums = array_new(GB_F64, GB_SHAPE(BUCKETS));
  for (int64_t i = 0; i < array->count; i++)
    sums.values[i % BUCKETS] += array->values[i] * weight.values[i];
  array->values = sums.values;
  array->count = BUCKETS;
}

static void check_answer(const Sample *sample, char *answer) {
  TEMPORARIES;
  Outcome actual = run(sample, (Setup){0}), expected = {GB_OK};
  if (strstr(answer, "refused")) {
    expect_refusal(sample, actual.status, sample->retyped ? GB_ERR_DTYPE : GB_OK);
    return;
  }
  expected.output = parse_array(&answer);
  expected.differentiable = *answer != '\n';
  fold(&actual.output);
  for (int i = 0; i < sample->count && expected.differentiable; i++) {
    if (!is_float(sample->operands[i].type)) continue;
    expected.gradients[i] = parse_array(&answer);
    fold(&actual.gradients[i]);
    if (actual.differentiable && actual.gradients[i].type != expected.gradients[i].type)
      fault(sample, "gradient %d has the wrong type", i);
  }
  compare_outcomes(sample, &actual, &expected);
  if (actual.status != GB_OK) return;
  if (actual.output.type != expected.output.type)
    fault(sample, "the output is %s, not %s", type_names[actual.output.type],
          type_names[expected.output.type]);
  if (actual.differentiable != expected.differentiable)
    fault(sample, "the output %s a graph", actual.differentiable ? "has" : "lacks");
}

void check_against_pytorch(const Sample *sample) {
  if (!sample->row->torch || sample->error) return;
  char key[LABEL_SIZE];
  snprintf(key, sizeof key, "%s %08" PRIx32, sample->row->op, request(sample, NULL));
  const char *answer = json_string_value(json_object_get(answers(), key));
  if (!answer) {
    fault(sample, "its reference is missing or out of date; the top of rows.h says what to run");
    return;
  }
  int before = faults;
  for (int tier = 0; use_tier(tier); tier++) {
    if (faults == before) check_answer(sample, (char *)answer);
  }
}
