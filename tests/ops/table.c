/* Reads rows.h twice: for a function that makes each row's call, and for the rows themselves. */
#include "table.h"

#include <math.h>
#include <string.h>

#define UNUSED __attribute__((unused))
#define ROW(op, arguments, ...)                                                           \
  static gb_tensor *GB_JOIN(call_, __LINE__)(gb_tensor *const *in, const double *numbers, \
                                             UNUSED gb_shape shape) {                     \
    UNUSED gb_tensor *a = in[0], *b = in[1], *c = in[2], *d = in[3];                      \
    UNUSED double x = numbers[0], y = numbers[1], z = numbers[2];                         \
    UNUSED int i = (int)shape.dim[0], j = (int)shape.dim[1], k = (int)shape.dim[2],       \
               l = (int)shape.dim[3];                                                     \
    return gb_##op arguments;                                                             \
  }
#include "rows.h"
#undef ROW

#define ROW(op, arguments, ...) {#op, GB_JOIN(call_, __LINE__), __VA_ARGS__},
const Row rows[] = {
#include "rows.h"
};
const int row_count = sizeof rows / sizeof *rows;

bool writes_in_place(const Row *row) { return row->op[strlen(row->op) - 1] == '_'; }
