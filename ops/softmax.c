/* The ops here work along the last dimension; op_softmax() transposes any other to there. */
#include "ops/ops.h"
#include "tensor/parallel.h"

enum { SOFTMAX_COST = 6 };

typedef struct {
  int dim; /* first, for feeds_along_dim() */
  bool log;
} Softmax;

typedef struct {
  bool log;
  int64_t length;
  Tensor *out;
  const Tensor *x; /* or the gradient */
  const Tensor *y; /* ABSENT going forward */
} Rows;

static double run_rows(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Rows *job = context;
  const Kernels *kernels = kernels_for(job->out->dtype);
  int64_t first = begin * job->length;
  void *out = element_at(job->out, first), *x = element_at(job->x, first);
  if (job->y == ABSENT) return kernels->softmax(job->log, end - begin, job->length, out, x);
  return kernels->softmax_backward(job->log, end - begin, job->length, 1, out, x,
                                   element_at(job->y, first));
}

static Tensor *compute(const Softmax *softmax, Tensor *x, Tensor *y) {
  if (!x || !y) return NULL;
  Rows job = {softmax->log, size_along(x, softmax->dim), tensor_new(x->dtype, &x->shape),
              as_contiguous(x, x->dtype), y == ABSENT ? y : as_contiguous(y, x->dtype)};
  if (!job.out || !job.x || !job.y) return NULL;
  if (x->numel == 0) return job.out;
  return with_bound(job.out,
                    parallel_for(x->numel / job.length, job.length * SOFTMAX_COST, run_rows, &job));
}

static Tensor *row_sums(Tensor *x, const Softmax *softmax) {
  return x ? op_sum(x, (Reduced){softmax->dim, x->shape.rank, true}) : NULL;
}

/* The backward op is y (g - sum(g y)), or for the log, g - exp(y) sum(g). */
static Tensor *backward_derivative(Backprop *b, int input) {
  const Softmax *softmax = b->attrs;
  Tensor *h = b->grad, *y = saved(b, 1);
  Tensor *weighted = op_mul(h, softmax->log ? op_exp(y) : y);
  if (input == 0) {
    Tensor *centred = op_sub(h, row_sums(weighted, softmax));
    return softmax->log ? centred : op_mul(y, centred);
  }
  Tensor *g = saved(b, 0);
  if (softmax->log) return op_neg(op_mul(weighted, row_sums(g, softmax)));
  return op_sub(op_mul(h, op_sub(g, row_sums(op_mul(g, y), softmax))),
                op_mul(g, row_sums(weighted, softmax)));
}

static const Op backward_op = {"softmax_backward",
                               backward_derivative,
                               {SAVE(1), SAVE(0) | SAVE(1)},
                               sizeof(Softmax),
                               .feeds = feeds_along_dim};

static Tensor *softmax_derivative(Backprop *b, int input) {
  (void)input;
  Tensor *y = saved(b, OUTPUT);
  return RECORD(&backward_op, compute(b->attrs, b->grad, y), b->attrs, b->grad, y);
}

static const Op softmax_op = {"softmax",       softmax_derivative,       {SAVE(OUTPUT)},
                              sizeof(Softmax), .feeds = feeds_along_dim, .takes_masks = true};

Tensor *op_softmax(Tensor *x, int dim, bool log) {
  if (!x || !require_float(x, "input") || !check_dim(&dim, x->shape.rank, &x->shape)) return NULL;
  Softmax softmax = {MAX(x->shape.rank - 1, 0), log};
  if (dim != softmax.dim)
    return op_transpose(op_softmax(op_transpose(x, dim, softmax.dim), -1, log), dim, softmax.dim);
  return RECORD(&softmax_op, compute(&softmax, x, ABSENT), &softmax, x);
}

PUBLIC_OP(softmax, TAKES(gb_tensor *x, int dim), op_softmax(arg(x), dim, false))
PUBLIC_OP(log_softmax, TAKES(gb_tensor *x, int dim), op_softmax(arg(x), dim, true))
