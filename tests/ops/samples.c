/* Turns the cases of a row into operands with values. */
#include "table.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *const type_names[] = {"f32", "f64", "i64", "bool", "scalar", "none"};

enum { MAX_ARRAYS = 1024, LARGEST_SMALL = 400 };
static double *arrays[MAX_ARRAYS];
static size_t array_count;

size_t arrays_mark(void) { return array_count; }

void arrays_rewind(const size_t *mark) {
  while (array_count > *mark) free(arrays[--array_count]);
}

Array array_new(int type, gb_shape shape) {
  Array array = {type, shape, 1};
  for (int d = 0; d < shape.rank; d++) array.count *= shape.dim[d];
  array.values = calloc((size_t)array.count + 1, sizeof(double));
  if (!array.values || array_count == MAX_ARRAYS) abort();
  arrays[array_count++] = array.values;
  return array;
}

/* Odd multiples of 2^-20 in (0, 1): exact in f32, and never on a kink such as 0 or 0.5. */
static double uniform(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (double)(*state >> 44 | 1) * 0x1p-20;
}

static double draw(Domain domain, uint64_t *state) {
  double u = uniform(state);
  switch (domain) {
  case POSITIVE:
    return 0.25 + 2 * u;
  case NONZERO:
    return u < 0.5 ? 4 * u - 2.5 : 4 * u - 1.5;
  case INSIDE_UNIT:
    return 1.75 * u - 0.875;
  case PROBABILITY:
    return u;
  default:
    return 4 * u - 2;
  }
}

Array weights(int type, gb_shape shape) {
  Array array = array_new(type, shape);
  uint64_t state = 7;
  for (int64_t i = 0; i < array.count; i++)
    array.values[i] = i < WEIGHT_PERIOD ? draw(NONZERO, &state) : array.values[i - WEIGHT_PERIOD];
  return array;
}

static Array parse_operand(char *word, int n, Domain domain, uint64_t *state) {
  gb_shape shape = {0};
  for (word++; *word != ']'; word += *word == ',') {
    assert(*word && shape.rank < GB_MAX_RANK);
    shape.dim[shape.rank++] = *word == 'n' ? (word++, n) : strtol(word, &word, 10);
  }
  Array array = array_new(word[1] == '<' ? GB_I64 : word[1] == '?' ? GB_BOOL : GB_F64, shape);
  double limit = array.type == GB_I64 ? strtod(word + 2, NULL) : 2;
  for (int64_t i = 0; i < array.count; i++)
    array.values[i] = array.type == GB_F64 ? draw(domain, state) : floor(limit * uniform(state));
  return array;
}

static gb_status status_named(const char *name) {
  gb_status status = GB_ERR_ARGUMENT;
  while (strcmp(gb_status_name(status), name) != 0)
    if (++status > GB_ERR_OUT_OF_MEMORY) abort();
  return status;
}

static Sample parse_case(const Row *row, const char *text, int n) {
  Sample sample = {row};
  snprintf(sample.label, LABEL_SIZE, n ? "%s with n = %d" : "%s", text, n);
  char words[LABEL_SIZE], *rest = words;
  snprintf(words, sizeof words, "%s", text);
  uint64_t state = 1;
  for (char *word; (word = strtok_r(rest, " *", &rest));) {
    assert(sample.number_count < MAX_NUMBERS);
    if (*word == '!') {
      sample.error = status_named(word + 1);
    } else if (*word == '[' || strcmp(word, "none") == 0) {
      int i = sample.count++;
      assert(i < MAX_OPERANDS);
      sample.operands[i] =
          *word == '[' ? parse_operand(word, n, row->domains[i], &state) : (Array){ABSENT};
    } else {
      sample.numbers[sample.number_count++] = strtod(word, NULL);
    }
  }
  return sample;
}

Sample variant_of(const Sample *sample, const char *format, ...) {
  Sample copy = *sample;
  for (Array *operand = copy.operands; operand < copy.operands + copy.count; operand++)
    if (operand->values)
      operand->values = memcpy(array_new(operand->type, operand->shape).values, operand->values,
                               (size_t)operand->count * sizeof(double));
  size_t length = strlen(copy.label);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(copy.label + length, LABEL_SIZE - length, format, arguments);
  va_end(arguments);
  return copy;
}

void retype(Sample *sample, int operand, int type) {
  Array *array = &sample->operands[operand];
  if (array->type != GB_F64) return;
  *array = type == SCALAR ? (Array){type, {0}, 1, array->values}
                          : (Array){type, array->shape, array->count, array->values};
  bool nonzero = sample->row->domains[operand] == NONZERO;
  for (double *value = array->values; value < array->values + array->count; value++) {
    if (type == GB_I64) *value = round(2 * *value) + 0.0;
    if (type == GB_BOOL) *value = nonzero || *value > 0.5;
  }
  sample->retyped = true;
  if (sample->row->floats_only && (type == GB_I64 || type == GB_BOOL)) sample->error = GB_ERR_DTYPE;
}

/* The first float operand takes one type, and all later ones another. */
static Sample with_types(const Sample *sample, int first, int later) {
  Sample varied = variant_of(sample, ", as %s and %s", type_names[first], type_names[later]);
  for (int i = 0, seen = 0; i < sample->count; i++)
    if (sample->operands[i].type == GB_F64) retype(&varied, i, seen++ ? later : first);
  if (sample->row->floats_only && first != later) varied.error = GB_ERR_DTYPE;
  return varied;
}

static int float_operands(const Sample *sample) {
  int count = 0;
  for (int i = 0; i < sample->count; i++) count += sample->operands[i].type == GB_F64;
  return count;
}

static void vary_types(const Sample *sample, Visitor visit) {
  const Row *row = sample->row;
  int floats = float_operands(sample), last = row->elementwise && floats > 1 ? SCALAR : GB_BOOL;
  for (int first = GB_F32; first <= (writes_in_place(row) ? GB_BOOL : last); first++)
    for (int later = GB_F32; later <= last; later++) {
      bool mixed = floats > 1 && (row->elementwise || (is_float(first) && is_float(later)));
      if (first == later ? first == GB_F64 || first == SCALAR : !mixed) continue;
      Sample varied = with_types(sample, first, later);
      visit(&varied);
    }
}

static void vary_to_ties(const Sample *sample, Visitor visit) {
  Sample varied = variant_of(sample, ", with ties");
  for (Array *x = varied.operands; x < varied.operands + varied.count; x++)
    for (int64_t i = 0; i < x->count; i++) x->values[i] = round(x->values[i] * 0.75) + 0.0;
  for (int i = 0; i < sample->count; i++)
    if (sample->operands[i].type != GB_F64) varied.operands[i] = sample->operands[i];
  visit(&varied);
}

static const double specials[] = {NAN, INFINITY, -INFINITY, 0, 1, -1, 0.5, -3, 60, -800};
enum { NON_FINITE_SPECIALS = 3, SPECIALS = sizeof specials / sizeof *specials };

static void plant_non_finite(const Sample *sample, Visitor visit) {
  for (int i = 0; i < sample->count; i++)
    for (int s = 0; s < NON_FINITE_SPECIALS && sample->operands[i].type == GB_F64; s++) {
      Sample varied = variant_of(sample, ", with %g in operand %d", specials[s], i);
      varied.operands[i].values[varied.operands[i].count / 2] = specials[s];
      visit(&varied);
    }
}

static void pair_specials(const Sample *sample, Visitor visit) {
  Sample varied = variant_of(sample, ", remade of special values");
  varied.extreme = true;
  gb_shape shape = float_operands(sample) > 1 ? GB_SHAPE(SPECIALS, SPECIALS) : GB_SHAPE(SPECIALS);
  for (int i = 0, seen = 0; i < sample->count; i++) {
    Array *x = &varied.operands[i];
    *x = array_new(x->type, shape);
    for (int64_t e = 0; e < x->count; e++)
      x->values[e] = x->type != GB_F64 ? e % 3 == 0 : specials[seen ? e / SPECIALS : e % SPECIALS];
    seen += x->type == GB_F64;
  }
  visit(&varied);
  varied = with_types(&varied, GB_F32, GB_F32);
  visit(&varied);
}

static void visit_case(const Row *row, const char *text, bool first, unsigned selection,
                       Visitor visit) {
  TEMPORARIES;
  Sample sample = parse_case(row, text, 0);
  Selection kind = sample.error ? REFUSED : SMALL;
  for (int i = 0; i < sample.count; i++)
    if (kind == SMALL && sample.operands[i].count > LARGEST_SMALL) kind = LARGE;
  bool leading = kind == SMALL && (first || *text == '*');
  if (selection & (kind | (leading ? LEADING : 0))) visit(&sample);
  if (!leading || !(selection & VARIED) || !float_operands(&sample)) return;
  vary_types(&sample, visit);
  vary_to_ties(&sample, visit);
  (row->elementwise && first ? pair_specials : plant_non_finite)(&sample, visit);
}

static void sweep_case(const Row *row, const char *text, unsigned selection, Visitor visit) {
  static const int lengths[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  11, 13,
                                15, 16, 17, 23, 24, 31, 32, 33, 63, 65, 129};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    if (!(selection & (lengths[i] == 23 ? SWEPT | TAILED : SWEPT))) continue;
    TEMPORARIES;
    Sample sample = parse_case(row, text, lengths[i]);
    visit(&sample);
  }
}

void for_samples(const char *op, unsigned selection, Visitor visit) {
  for (const Row *row = rows; row < rows + row_count; row++) {
    if (op && strcmp(op, row->op) != 0) continue;
    for (const char *next = row->cases, *end; (end = strchr(next, ';')); next = end + 1) {
      const char *start = next + strspn(next, " ");
      char text[LABEL_SIZE];
      snprintf(text, sizeof text, "%.*s", (int)(end - start), start);
      if (!strstr(text, "n]") && !strstr(text, "n,"))
        visit_case(row, text, next == row->cases, selection, visit);
      else
        sweep_case(row, text, selection, visit);
    }
  }
}
