/* The arithmetic of fused attention, one head and one block of queries at a time, so that the
 * scores stay in cache. Nothing here records a node. */
#pragma once

#include "tensor/tensor.h"

enum { QUERY, KEY, VALUE, MASK, WEIGHTS };

typedef struct {
  bool causal;
  double scale;
} Attention;

/* `inputs` has one type and one set of leading dimensions. The mask is additive, or ABSENT. If the
 * softmax weights are few enough to keep, and `keep` is set, inputs[WEIGHTS] receives them; else
 * backward works them out again. */
Tensor *attend(const Attention *attention, Tensor **inputs, bool keep);

/* Fills in the gradients of the query, the key and the value. */
bool attend_backward(const Attention *attention, Tensor *const *inputs, Tensor *grad,
                     Tensor **grads);
