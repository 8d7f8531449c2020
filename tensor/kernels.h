/* The vector kernels. tensor/kernels/ has each once; the build compiles them for every element type
 * and instruction set. They take contiguous memory, and those that return a double return a bound
 * on what they wrote (see storage.h). */
#pragma once

#include "callstack/settings.h"
#include "tensor/shape.h"

enum { MAX_VECTOR_BYTES = 64, MAX_MAP_INPUTS = 3, MAX_MAP_CONSTANTS = 3 };

typedef enum {
#define MAP(name, inputs, cost, formula) KERNEL_##name,
#define FLOAT_MAP MAP
#include "tensor/kernels/formulas.h"
  KERNEL_COUNT
} KernelId;

enum { REPEAT_BYTES = 128 };

typedef struct {
  const void *data;
  int64_t mask; /* -1 for an array; 0 for one value a row, repeated over REPEAT_BYTES */
  int64_t row_stride;
} MapInput;

typedef double (*MapKernel)(int64_t rows, int64_t count, void *out, int64_t out_stride,
                            const MapInput *in, const double *constants);

/* A matrix of elements; strides count elements. */
typedef struct {
  void *data;
  int64_t row_stride, column_stride;
} Matrix;

static inline Matrix transposed(Matrix matrix) {
  return (Matrix){matrix.data, matrix.column_stride, matrix.row_stride};
}

/* c = a b, or c += that; a is [m, k] and b is [k, n]. In a and b one stride is 1, as
 * blas_accepts() checks, and c's rows are contiguous. */
typedef struct {
  gb_dtype dtype;
  int64_t m, n, k;
  Matrix a, b, c;
  bool accumulate;
  Matrix bias; /* if it has data, c = bias + a b. It repeats one row or one column. */
} Gemm;

typedef enum { REDUCE_SUM, REDUCE_SQUARES, REDUCE_MAX, REDUCE_MIN } Reduction;

typedef struct {
  double decay, first_rate, second_rate, step_size, root_correction, eps;
} AdamStep;

typedef struct {
  double learning_rate, momentum, weight_decay;
} SgdStep;

/* The rows of a layer norm, or without `centred`, of an RMS norm. `weight` and `bias` may be NULL.
 */
typedef struct {
  int64_t length;
  bool centred;
  double eps;
  const void *weight, *bias;
} NormRows;

/* Windows that slide over a stack of planes. */
typedef struct {
  int64_t planes, height, width;
  int64_t window_height, window_width, stride, dilation;
  int64_t out_height, out_width;
} Windows;

typedef struct {
  /* All types. Indexed by the type of `from`. */
  void (*convert[DTYPE_COUNT])(int64_t rows, int64_t columns, Matrix to, Matrix from);
  MapKernel map[KERNEL_COUNT];
  void (*reduce_rows)(Reduction, int64_t rows, int64_t length, void *out, const void *x);
  void (*reduce_columns)(Reduction, int64_t rows, int64_t columns, int64_t row_stride, void *out,
                         const void *x);

  /* Floats only. */
  double (*scan)(int64_t count, const void *x);
  void (*multiply)(const Gemm *);
  double (*softmax)(bool log, int64_t rows, int64_t length, void *out, const void *x);
  double (*softmax_backward)(bool log, int64_t rows, int64_t length, double scale, void *out,
                             const void *grad, const void *y);
  /* In place. Row i sees its first `visible` + i columns. They are scaled, and `mask` is added if
   * it has data. A row that is all -inf becomes zeros. */
  void (*masked_softmax)(int64_t rows, int64_t length, int64_t visible, double scale, void *scores,
                         Matrix mask);
  double (*norm)(const NormRows *, int64_t rows, void *out, const void *x);
  /* Writes dx, and adds to the other two. */
  double (*norm_backward)(const NormRows *, int64_t rows, void *dx, void *dweight, void *dbias,
                          const void *grad, const void *x);
  /* `columns` has a row for each plane and place in the window, and a column for each window. Both
   * arrays need MAX_VECTOR_BYTES to spare at the end. fold() adds to the image. */
  void (*unfold)(const Windows *, void *columns, const void *image);
  void (*fold)(const Windows *, void *image, const void *columns);
  /* `where` receives the offset of each maximum in its plane. */
  void (*max_pool)(const Windows *, void *out, int64_t *where, const void *image);
  /* With `adjoint`, spreads `pooled` over an image of zeros. */
  void (*average_pool)(const Windows *, bool adjoint, void *pooled, void *image);
  /* Elements `first` onwards of the stream that `key` names; `first` is a multiple of RANDOM_BLOCK.
   */
  void (*random)(bool normal, uint64_t key, uint64_t first, int64_t count, void *out);
  /* With `write` false these only find the bound, which covers weights and state. `velocity` may be
   * NULL. */
  double (*adamw)(const AdamStep *, bool write, int64_t count, void *weights, const void *grad,
                  void *mean, void *square_mean);
  double (*sgd)(const SgdStep *, bool write, int64_t count, void *weights, const void *grad,
                void *velocity);
} Kernels;

enum { RANDOM_BLOCK = 32 };

extern const Kernels *const kernel_tables[GB_KERNELS_AVX512 + 1][DTYPE_COUNT];

/* The cost of one element, in the units of PARALLEL_GRAIN. */
extern const uint8_t kernel_costs[KERNEL_COUNT];

ALWAYS_INLINE const Kernels *kernels_for(gb_dtype dtype) {
  return kernel_tables[settings.kernel_tier][dtype];
}
