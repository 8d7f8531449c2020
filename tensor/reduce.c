/* A reduction sees its input as [outer, length, inner] and its output as [outer, inner]. */
#include "tensor/parallel.h"
#include "tensor/values.h"

enum { COLUMN_GROUP = 64 }; /* threads split the inner dimension in multiples of this */

typedef struct {
  Reduction kind;
  const Tensor *x;
  Tensor *out;
  int64_t outer, length, inner;
} Job;

static void reduce_block(const Job *job, int64_t length, int64_t columns, int64_t to,
                         int64_t from) {
  const Kernels *kernels = kernels_for(job->x->dtype);
  void *out = element_at(job->out, to);
  const void *x = element_at(job->x, from);
  if (job->inner == 1)
    kernels->reduce_rows(job->kind, columns, length, out, x);
  else
    kernels->reduce_columns(job->kind, length, columns, job->inner, out, x);
}

static double reduce_rows(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Job *job = context;
  reduce_block(job, job->length, end - begin, begin, begin * job->length);
  return 0;
}

static double reduce_column_groups(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Job *job = context;
  int64_t groups = divide_up(job->inner, COLUMN_GROUP);
  while (begin < end) {
    int64_t outer = begin / groups, last = MIN(end, (outer + 1) * groups);
    int64_t first = (begin - outer * groups) * COLUMN_GROUP;
    int64_t columns = MIN((last - outer * groups) * COLUMN_GROUP, job->inner) - first;
    reduce_block(job, job->length, columns, outer * job->inner + first,
                 outer * job->length * job->inner + first);
    begin = last;
  }
  return 0;
}

/* With outer = 1: each part reduces a stretch of the length into its own row of `out`. */
static double reduce_stretch(const void *context, int part, int64_t begin, int64_t end) {
  const Job *job = context;
  reduce_block(job, end - begin, job->inner, part * job->inner, begin * job->inner);
  return 0;
}

static bool run(Job job) {
  int parts = job.outer == 1 ? parallel_parts(job.length, job.inner) : 1;
  if (parts > 1 && job.length >= 8 * (int64_t)parts) {
    Job stretches = job;
    stretches.out = tensor_new(job.x->dtype, &GB_SHAPE(parts, job.inner));
    if (!stretches.out) return false;
    parallel_for(job.length, job.inner, reduce_stretch, &stretches);
    job.x = stretches.out;
    job.length = parts;
    if (job.kind == REDUCE_SQUARES) job.kind = REDUCE_SUM;
  }
  if (job.inner == 1)
    parallel_for(job.outer, job.length, reduce_rows, &job);
  else
    parallel_for(job.outer * divide_up(job.inner, COLUMN_GROUP),
                 job.length * MIN(job.inner, COLUMN_GROUP), reduce_column_groups, &job);
  return true;
}

Tensor *tensor_reduce(Tensor *x, Reduction kind, int begin, int end) {
  if (!x) return NULL;
  int64_t length = shape_span(&x->shape, begin, end);
  bool everything = length == x->numel;
  x = everything || end - begin == 1 ? as_dense(x, x->dtype) : as_contiguous(x, x->dtype);
  if (!x) return NULL;

  Layout layout = layout_of(x);
  for (int d = begin; d < end; d++) layout.shape.dim[d] = 1;
  if (x->numel == 0) return tensor_zeros(x->dtype, &layout.shape);
  int64_t inner = everything || length == 1 ? 1
                  : x->contiguous           ? shape_span(&x->shape, end, x->shape.rank)
                                            : x->stride[begin];
  for (int d = 0; d < x->shape.rank; d++)
    if (layout.stride[d] > inner) layout.stride[d] = MAX(layout.stride[d] / length, 1);
  Tensor *out = tensor_dense(x->dtype, &layout);
  if (!out || !run((Job){kind, x, out, out->numel / inner, length, inner})) return NULL;

  double bound = bound_of_tensor(x);
  if (kind == REDUCE_SQUARES) bound *= bound;
  out->storage->bound = estimated_bound(
      kind == REDUCE_MAX || kind == REDUCE_MIN ? bound : 2 * bound * (double)length);
  return out;
}
