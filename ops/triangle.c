#include "ops/ops.h"
#include "tensor/parallel.h"

#include <string.h>

/* Both tensors are stacks of contiguous lines: the rows, or with `by_column`, the columns. */
typedef struct {
  Tensor *out;
  const Tensor *x;
  int64_t lines, length, diagonal;
  bool by_column;
} Job;

static double copy_lines(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Job *job = context;
  size_t size = dtype_size(job->x->dtype), length = (size_t)job->length * size;
  for (int64_t i = begin, line = begin % job->lines; i < end; i++) {
    int64_t place = job->by_column ? line - job->diagonal : line + job->diagonal + 1;
    size_t edge = (size_t)MAX(MIN(place, job->length), 0) * size;
    size_t from = job->by_column ? edge : 0, to = job->by_column ? length : edge;
    char *out = element_at(job->out, i * job->length), *x = element_at(job->x, i * job->length);
    memset(out, 0, from);
    memcpy(out + from, x + from, to - from);
    memset(out + to, 0, length - to);
    if (++line == job->lines) line = 0;
  }
  return 0;
}

static Tensor *tril_derivative(Backprop *b, int input) {
  (void)input;
  return op_tril(b->grad, *(const int64_t *)b->attrs);
}

static bool feeds_tril(const Trace *trace, int input, const int64_t *index, Region *region) {
  const int64_t *last = index + trace->output.layout.shape.rank - 2;
  return last[1] - last[0] <= *(const int64_t *)trace->attrs &&
         feeds_pointwise(trace, input, index, region);
}

static const Op tril_op = {"tril", tril_derivative, .attrs_size = sizeof(int64_t),
                           .feeds = feeds_tril};

Tensor *op_tril(Tensor *x, int64_t diagonal) {
  if (!x) return NULL;
  if (x->shape.rank < 2)
    return FAIL(GB_ERR_SHAPE, "shape %s needs two dimensions or more.", SHAPE_TEXT(x->shape));
  if (x->numel == 0) return op_clone(x);
  int rank = x->shape.rank;
  int64_t rows = x->shape.dim[rank - 2], columns = x->shape.dim[rank - 1];
  diagonal = MAX(MIN(diagonal, columns), -rows);
  bool by_column = is_dense(x) && x->stride[rank - 2] == 1 && x->stride[rank - 1] == rows;
  const Tensor *in = by_column ? x : as_contiguous(x, x->dtype);
  Job job = {in ? tensor_like(in, x->dtype) : NULL,
             in,
             by_column ? columns : rows,
             by_column ? rows : columns,
             diagonal,
             by_column};
  if (!job.out) return NULL;
  parallel_for(x->numel / job.length, job.length, copy_lines, &job);
  return RECORD(&tril_op, with_bound(job.out, bound_of_tensor(x)), &diagonal, x);
}
PUBLIC_OP(tril, TAKES(gb_tensor *x, int64_t diagonal), op_tril(arg(x), diagonal))
