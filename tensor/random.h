/* Each thread has its own stream of random numbers. */
#pragma once

#include "tensor/tensor.h"

typedef struct {
  uint64_t key, position;
} RandomState;

/* This thread's; a copy of it, put back, repeats the numbers. */
RandomState *random_state(void);

/* Uniform on [0, 1), or standard normal. */
Tensor *tensor_random(gb_dtype dtype, const gb_shape *shape, bool normal);
