/* What the programs in faulty/ and correct/ share. Their comments are read by corpus.py:
 *
 *   CULPRIT    the line to change: changing it alone cures the fault
 *   NODE       the line of the node that fails, where that is another
 *   PREVENTED  why the mistake does no harm with this API; the program then checks its gradient
 *
 * The marks are model-labelled. */
#ifndef FAULTS_PROGRAM_H
#define FAULTS_PROGRAM_H

#include <gradblame.h>
#include <math.h>

/* These are macros so that a tensor is made on the program's own line. */
#define FLOATS(shape, ...) gb_from_f32((const float[]){__VA_ARGS__}, shape)
#define INTEGERS(shape, ...) gb_from_i64((const int64_t[]){__VA_ARGS__}, shape)
#define RANDN(...) gb_randn(GB_SHAPE(__VA_ARGS__))
#define SQUARE(x) gb_pow(x, gb_scalar(2))
#define RETAIN_GRAPH ((gb_backward_options){.retain_graph = true})

static inline bool close_to(gb_tensor *actual, gb_tensor *expected) {
  GB_NO_GRAD_GUARD;
  double gap = gb_item(gb_max(gb_abs(gb_sub(actual, expected))));
  return gb_numel(actual) == gb_numel(expected) && gap <= 1e-4 * gb_item(gb_max(gb_abs(expected)));
}

static inline bool has_gradient(gb_tensor *param, gb_tensor *expected) {
  if (close_to(gb_grad(param), expected)) return true;
  puts("The gradient, and then the right one:");
  gb_print(gb_grad(param));
  gb_print(expected);
  return false;
}

#endif
