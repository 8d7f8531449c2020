/* Matrix products. The library's own team splits the work; each part goes to single-threaded
 * OpenBLAS, or if it is thin, to kernels/product.h. */
#pragma once

#include "tensor/kernels.h"

enum { MAX_BLAS_SIZE = INT32_MAX };

bool blas_accepts(Matrix matrix, int64_t rows, int64_t columns);

/* One product, on several threads if it is large and this is not already a parallel task. */
void gemm(const Gemm *product);

/* Its cost, in the units of PARALLEL_GRAIN. */
int64_t gemm_work(int64_t m, int64_t n, int64_t k);
