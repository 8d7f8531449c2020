/* Matrix products. OpenBLAS runs single-threaded, and the library's own team splits the work. */
#pragma once

#include "tensor/kernels.h"

/* c = scale a b, or c += that; a is [m, k] and b is [k, n]. In a and b one stride is 1, as
 * blas_accepts() checks, and c's rows are contiguous. */
typedef struct {
  gb_dtype dtype;
  int64_t m, n, k;
  Matrix a, b, c;
  bool accumulate;
  double scale;
} Gemm;

enum { MAX_BLAS_SIZE = INT32_MAX };

bool blas_accepts(Matrix matrix, int64_t rows, int64_t columns);

static inline Matrix transposed(Matrix matrix) {
  return (Matrix){matrix.data, matrix.column_stride, matrix.row_stride};
}

/* One product, on several threads if it is large and this is not already a parallel task. */
void gemm(const Gemm *product);

/* Its cost, in the units of PARALLEL_GRAIN. */
int64_t gemm_work(int64_t m, int64_t n, int64_t k);
