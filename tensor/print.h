#pragma once

#include "tensor/tensor.h"

#include <stdio.h>

/* Nested rows, aligned; of a large tensor only the first and last few along each dimension. */
void print_values(FILE *out, const Tensor *x);
