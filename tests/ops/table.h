/* The table of ops (rows.h), the samples that its rows stand for, and how one is run. */
#pragma once

#include <gradblame.h>

enum { MAX_OPERANDS = 4, MAX_NUMBERS = 8, LABEL_SIZE = 200 };

/* ---- Rows ---- */

/* Where an operand's random values lie. */
typedef enum { REAL, POSITIVE, NONZERO, INSIDE_UNIT, PROBABILITY } Domain;

typedef struct {
  const char *op;
  gb_tensor *(*call)(gb_tensor *const *operands, const double *numbers, gb_shape shape);
  const char *torch; /* NULL if the result is random */
  const char *cases;
  bool elementwise; /* also takes scalars, mixed types, and every pairing of special values */
  bool floats_only; /* refuses i64, bool and mixed types, whatever PyTorch does */
  Domain domains[MAX_OPERANDS];
} Row;

extern const Row rows[];
extern const int row_count;

bool writes_in_place(const Row *row);

/* ---- Samples ---- */

enum { SCALAR = GB_BOOL + 1, ABSENT }; /* gb_scalar() and GB_NONE, beside the gb_dtypes */
extern const char *const type_names[ABSENT + 1];

typedef struct {
  int type;
  gb_shape shape;
  int64_t count;
  double *values;
} Array;

static inline bool is_float(int type) { return type == GB_F32 || type == GB_F64; }

typedef struct {
  const Row *row;
  char label[LABEL_SIZE];
  int count;
  Array operands[MAX_OPERANDS];
  int number_count;
  double numbers[MAX_NUMBERS];
  gb_status error; /* that the case declares, or that follows from floats_only */
  bool retyped;
  bool extreme; /* its values differ by many orders of magnitude */
} Sample;

typedef enum {
  SMALL = 1,
  LARGE = 2,
  SWEPT = 4,    /* a case with an n, at each length around those of the vectors */
  REFUSED = 8,  /* a case that declares an error */
  LEADING = 16, /* the row's first case, and any that is starred */
  TAILED = 32,  /* a case with an n, at one length that fills no vector evenly */
  VARIED = 64,  /* a leading case with other types, ties, NaN or Inf */
} Selection;

typedef void (*Visitor)(const Sample *sample);

/* Each visit has a gb_scope of its own. `op` is NULL for all ops. */
void for_samples(const char *op, unsigned selection, Visitor visit);

/* A copy with values of its own, and with more words in its label. */
Sample variant_of(const Sample *sample, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Gives an f64 operand another type. Integers and truth values are rounded from the old values. */
void retype(Sample *sample, int operand, int type);

/* The memory lasts until the innermost TEMPORARIES block is left, which is also a gb_scope. */
Array array_new(int type, gb_shape shape);
size_t arrays_mark(void);
void arrays_rewind(const size_t *mark);
#define TEMPORARIES \
  GB_SCOPE_GUARD;   \
  GB_GUARD(size_t, arrays_rewind, arrays_mark())

/* Random weights, which repeat with this period. They serve as incoming gradients. */
enum { WEIGHT_PERIOD = 251 };
Array weights(int type, gb_shape shape);

/* ---- Running ---- */

typedef enum { CONTIGUOUS, TRANSPOSED, STEPPED, EXPANDED, LAYOUT_COUNT } Layout;

/* The masks have a bit for each operand, and INCOMING for the incoming gradient. */
enum { INCOMING = 1 << MAX_OPERANDS, EVERY = 2 * INCOMING - 1 };
typedef struct {
  Layout layout;
  unsigned laid_out;
  bool copied;       /* the same values as under that layout, in contiguous memory */
  unsigned constant; /* those that want no gradient */
} Setup;

typedef struct {
  gb_status status;
  bool differentiable;
  Array output;
  Array gradients[MAX_OPERANDS]; /* without values where none was asked for */
} Outcome;

gb_tensor *tensor_of(Array array);
Array array_of(gb_tensor *x);

/* Fills `leaves` with a parameter for each float operand that is not constant, else with NULL. */
void make_operands(const Sample *sample, Setup setup, gb_tensor **leaves, gb_tensor **operands);
gb_tensor *call_op(const Sample *sample, gb_tensor *const *operands);
gb_tensor *weighted_sum(gb_tensor *x); /* whose gradient is weights() */
Array gradient_of(gb_tensor *leaf);
Outcome run(const Sample *sample, Setup setup);

/* ---- Judging ----
 * A check goes on after a fault, so that one run lists them all. */

extern int faults;
void fault(const Sample *sample, const char *format, ...) __attribute__((format(printf, 2, 3)));

void compare(const Sample *sample, const char *what, Array actual, Array expected,
             double tolerance);

/* To the precision of the narrowest float type in the sample or its result. */
void compare_outcomes(const Sample *sample, const Outcome *actual, const Outcome *expected);

/* The call that gave `status` failed with `kind` (any, if that is GB_OK), and named the op. */
void expect_refusal(const Sample *sample, gb_status status, gb_status kind);

/* ---- Checks ---- */

#define SENT_TO_PYTORCH (SMALL | LARGE | VARIED)
void write_request(const Sample *sample); /* to stdout, for write_reference.py */
void check_against_pytorch(const Sample *sample);

void check_first_derivatives(const Sample *sample);
void check_second_derivatives(const Sample *sample);
void check_third_derivatives(const Sample *sample);

void check_recorded_backward(const Sample *sample);
void check_accumulation(const Sample *sample);
void check_overwriting(const Sample *sample);

void check_bad_handles(const Sample *sample);
void check_node_name(const Sample *sample);
void check_nan_is_traced(const Sample *sample);
void check_last_nan_is_traced(const Sample *sample);
void check_nan_gradient_is_traced(const Sample *sample);
void check_overflow_is_noticed(const Sample *sample);

/* Selects that tier, if the CPU runs it. */
static inline bool use_tier(int tier) {
  return tier <= GB_KERNELS_AVX512 && gb_set_kernel_tier((gb_kernel_tier)tier) == GB_OK;
}
