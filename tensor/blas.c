#include "tensor/blas.h"

#include "tensor/parallel.h"

#include <cblas.h>
#include <pthread.h>

enum { MULTIPLY_ADDS_PER_UNIT = 12, SPLIT_MULTIPLE = 16 };

/* A dimension of size 1 has no stride to speak of. */
static bool rows_are_contiguous(Matrix matrix, int64_t rows, int64_t columns) {
  return (columns == 1 || matrix.column_stride == 1) &&
         (rows == 1 || (matrix.row_stride >= columns && matrix.row_stride <= MAX_BLAS_SIZE));
}

bool blas_accepts(Matrix matrix, int64_t rows, int64_t columns) {
  return rows_are_contiguous(matrix, rows, columns) ||
         rows_are_contiguous(transposed(matrix), columns, rows);
}

typedef struct {
  enum CBLAS_TRANSPOSE transpose;
  int leading;
} Form;

static Form form_of(Matrix matrix, int64_t rows, int64_t columns) {
  if (rows_are_contiguous(matrix, rows, columns))
    return (Form){CblasNoTrans, (int)(rows == 1 ? columns : matrix.row_stride)};
  return (Form){CblasTrans, (int)(columns == 1 ? rows : matrix.column_stride)};
}

/* OpenBLAS's own threads would fight ours for the cores. */
static void use_one_blas_thread(void) { openblas_set_num_threads(1); }

static void call_blas(const Gemm *p) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, use_one_blas_thread);
  Form a = form_of(p->a, p->m, p->k), b = form_of(p->b, p->k, p->n), c = form_of(p->c, p->m, p->n);
  if (p->bias.data) kernels_for(p->dtype)->convert[p->dtype](p->m, p->n, p->c, p->bias);
  bool adds = p->accumulate || p->bias.data;
  int m = (int)p->m, n = (int)p->n, k = (int)p->k;
  if (p->dtype == GB_F32)
    cblas_sgemm(CblasRowMajor, a.transpose, b.transpose, m, n, k, 1, p->a.data, a.leading,
                p->b.data, b.leading, adds, p->c.data, c.leading);
  else
    cblas_dgemm(CblasRowMajor, a.transpose, b.transpose, m, n, k, 1, p->a.data, a.leading,
                p->b.data, b.leading, adds, p->c.data, c.leading);
}

/* OpenBLAS packs both operands first, which pays unless the product is thin. With narrow vectors it
 * also pays for a deep `a` whose columns lie whole pages apart, and so evict each other. */
static bool is_ours(const Gemm *p) {
  int64_t thinnest = MIN(MIN(p->m, p->n), p->k);
  if (settings.kernel_tier == GB_KERNELS_AVX512) return thinnest <= 256;
  bool crowded = (p->a.column_stride << dtype_shift(p->dtype)) % 4096 == 0 && p->k > 64;
  return thinnest <= (crowded ? 32 : 128);
}

static void multiply(const Gemm *p) {
  if (is_ours(p))
    kernels_for(p->dtype)->multiply(p);
  else
    call_blas(p);
}

static Matrix moved(Matrix matrix, gb_dtype dtype, int64_t rows, int64_t columns) {
  int64_t offset = rows * matrix.row_stride + columns * matrix.column_stride;
  if (matrix.data) matrix.data = (char *)matrix.data + offset * (int64_t)dtype_size(dtype);
  return matrix;
}

/* The longer side of c is split, since each thread packs the whole of the other operand. */
static double multiply_part(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  Gemm p = *(const Gemm *)context;
  begin *= SPLIT_MULTIPLE;
  end *= SPLIT_MULTIPLE;
  if (p.m >= p.n) {
    p.m = MIN(end, p.m) - begin;
    p.a = moved(p.a, p.dtype, begin, 0);
    p.c = moved(p.c, p.dtype, begin, 0);
    p.bias = moved(p.bias, p.dtype, begin, 0);
  } else {
    p.n = MIN(end, p.n) - begin;
    p.b = moved(p.b, p.dtype, 0, begin);
    p.c = moved(p.c, p.dtype, 0, begin);
    p.bias = moved(p.bias, p.dtype, 0, begin);
  }
  multiply(&p);
  return 0;
}

int64_t gemm_work(int64_t m, int64_t n, int64_t k) {
  return (int64_t)MIN((double)m * (double)n * (double)k / MULTIPLY_ADDS_PER_UNIT, 0x1p60) + 1;
}

void gemm(const Gemm *product) {
  int64_t longer = MAX(product->m, product->n), shorter = MIN(product->m, product->n);
  parallel_for(divide_up(longer, SPLIT_MULTIPLE), gemm_work(SPLIT_MULTIPLE, shorter, product->k),
               multiply_part, product);
}

const char *gb_blas_kernel_name(void) { return openblas_get_corename(); }
