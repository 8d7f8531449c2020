/* A function of one tensor whose backward is one fused kernel, g f'(s), where s is the value that
 * it saves. That kernel is an op too, and its derivative needs only d f'(s) / ds. */
#pragma once

#include "ops/ops.h"

typedef struct {
  Op forward;
  Op backward;
  Tensor *(*curvature)(Tensor *s, const double *constants); /* NULL, or giving ABSENT, for 0 */
} Unary;

Tensor *unary_derivative(Backprop *b, int input);
Tensor *unary_backward_derivative(Backprop *b, int input);

/* Defines NAME_curvature as a formula in the saved value and the constants `k`. */
#define CURVATURE(name, s, formula)                                                     \
  static Tensor *name##_curvature(Tensor *s, __attribute__((unused)) const double *k) { \
    return formula;                                                                     \
  }

/* `saves` is 0 for the input, or OUTPUT. Further fields of the forward op follow. */
#define UNARY(name, saves, curvature, ...)                                                  \
  {                                                                                         \
    {#name, unary_derivative, {SAVE(saves)}, POINTWISE(name), WITH_CONSTANTS, __VA_ARGS__}, \
        {#name "_backward",                                                                 \
         unary_backward_derivative,                                                         \
         {SAVE(1), SAVE(0) | SAVE(1)},                                                      \
         POINTWISE(name##_backward),                                                        \
         WITH_CONSTANTS},                                                                   \
        curvature                                                                           \
  }

#define APPLY(unary, x, ...) \
  elementwise(&(unary).forward, (double[MAX_MAP_CONSTANTS]){__VA_ARGS__}, TENSORS(x))
