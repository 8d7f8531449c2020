/* What gradblame's programs and libtorch's share, so that both are driven and timed alike.
 *
 * A program reads commands from its standard input and answers each with one line. Files that
 * pass between the programs are in the working directory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((noreturn, format(printf, 1, 2))) void quit(const char *format, ...);

typedef struct {
  const char *name;
  void (*answer)(void); /* reads its arguments, and prints without a newline */
} Command;

/* Until the input ends. */
void serve(const Command *commands, size_t count);
const char *read_word(void); /* lasts until the next read */
double read_number(void);

/* Repeats the work for this long, and at least `at_least` times. The median seconds per call. */
double median_seconds(void (*work)(void), double seconds, int at_least);

/* For each tensor, a line "NAME IS_FLOAT IS_PARAMETER RANK DIM...", and then its f32 or i64s. */
#define WEIGHTS_FILE "weights.raw"

/* ---- For the table of ops ---- */

enum { MAX_OPERANDS = 4, MAX_OPERAND_RANK = 4 };
typedef enum { TYPE_F32, TYPE_F64, TYPE_I64, TYPE_BOOL } Type;
typedef enum { CONSTANT, LEAF, COPY_OF_LEAF } Role;

typedef struct {
  Type type;
  Role role;
  bool transposed; /* to be used with its last two dimensions swapped */
  double low, high;
  int rank;
  int64_t dim[MAX_OPERAND_RANK];
} Operand;

Operand read_operand(void);
/* Uniform on [low, high), and the same in every program. They last until the next call. */
void *random_elements(Type type, int64_t count, double low, double high, uint32_t seed);
/* Prints the count, a sum that depends on the order, and the sum of the magnitudes. */
void print_digest(const double *values, int64_t count);

#ifdef __cplusplus
}
#endif
