#include "harness.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

void quit(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vdprintf(fileno(stderr), format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

const char *read_word(void) {
  static char word[64];
  if (scanf("%63s", word) != 1) exit(0);
  return word;
}

double read_number(void) {
  const char *word = read_word();
  char *end;
  double number = strtod(word, &end);
  if (*end) quit("\"%s\" is not a number.", word);
  return number;
}

void serve(const Command *commands, size_t count) {
  prctl(PR_SET_PDEATHSIG, SIGKILL); /* a stopped process would never see its input end */
  for (;;) {
    const char *word = read_word();
    size_t i = 0;
    while (i < count && strcmp(commands[i].name, word) != 0) i++;
    if (i == count) quit("There is no command \"%s\".", word);
    commands[i].answer();
    putchar('\n');
    fflush(stdout);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/* Short calls are timed in groups, which hides the clock's own cost and bounds the samples. */
double median_seconds(void (*work)(void), double seconds, int at_least) {
  enum { MAX_SAMPLES = 512 };
  double samples[MAX_SAMPLES], shortest = seconds / MAX_SAMPLES, start = now(), last = start;
  int count = 0;
  int64_t group = 1;
  do {
    for (int64_t i = 0; i < group; i++) work();
    double taken = now() - last;
    last += taken;
    if (taken < shortest)
      group *= 2;
    else
      samples[count++] = taken / (double)group;
  } while (count < MAX_SAMPLES && (count < at_least || last - start < seconds));
  qsort(samples, count, sizeof *samples, ascending);
  return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

Operand read_operand(void) {
  Operand operand = {0};
  operand.type = (Type)read_number();
  operand.role = (Role)read_number();
  operand.transposed = read_number() != 0;
  operand.low = read_number();
  operand.high = read_number();
  operand.rank = (int)read_number();
  if (operand.rank > MAX_OPERAND_RANK) quit("An operand's rank is at most %d.", MAX_OPERAND_RANK);
  for (int i = 0; i < operand.rank; i++) operand.dim[i] = (int64_t)read_number();
  return operand;
}

/* A hash of the position, on [0, 1). */
static double fraction_at(uint32_t position, uint32_t seed) {
  uint32_t bits = (position + 1) * 0x9E3779B1U + seed * 0x632BE5ABU;
  bits = (bits ^ bits >> 15) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return (int32_t)(bits >> 8) * 0x1p-24;
}

void *random_elements(Type type, int64_t count, double low, double high, uint32_t seed) {
  static void *elements;
  static int64_t capacity;
  if (count > capacity) {
    free(elements);
    elements = malloc(count * sizeof(double));
    if (!elements) quit("There is no memory for %ld elements.", count);
    capacity = count;
  }
  void *out = elements;
#define FILL(element, convert)        \
  for (int64_t i = 0; i < count; i++) \
  ((element *)out)[i] = (element)(convert)(low + (high - low) * fraction_at(i, seed))
  if (type == TYPE_F32) FILL(float, float);
  if (type == TYPE_F64) FILL(double, double);
  if (type == TYPE_I64) FILL(int64_t, int32_t);
  if (type == TYPE_BOOL) FILL(bool, int32_t);
  return out;
}

void print_digest(const double *values, int64_t count) {
  double weighted = 0, magnitude = 0;
  for (int64_t i = 0; i < count; i++) {
    weighted += values[i] * fraction_at(i, UINT32_MAX);
    magnitude += fabs(values[i]);
  }
  printf("%ld %.17g %.17g ", count, weighted, magnitude);
}
