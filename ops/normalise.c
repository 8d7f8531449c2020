/* layer_norm and rms_norm. */
#include "ops/ops.h"
#include "tensor/parallel.h"

enum { NORM_COST = 4 };

typedef struct {
  int dim; /* the last; first, for feeds_along_dim() */
  bool centred;
  double eps;
} Norm;

typedef struct {
  NormRows rows;
  const Tensor *x, *grad;
  Tensor *out;
  Tensor *partial_weight, *partial_bias; /* a row for each part of the job */
} Job;

static bool prepare(Job *job, const Norm *norm, Tensor *x, Tensor *weight, Tensor *bias) {
  Tensor *affine[] = {weight, bias};
  for (int i = 0; i < 2; i++)
    if (affine[i] != ABSENT && !(affine[i] = as_contiguous(affine[i], x->dtype))) return false;
  job->rows = (NormRows){x->shape.dim[norm->dim], norm->centred, norm->eps, affine[0]->data,
                         affine[1]->data};
  job->x = as_contiguous(x, x->dtype);
  job->out = tensor_new(x->dtype, &x->shape);
  return job->x && job->out;
}

static double run_rows(const void *context, int part, int64_t begin, int64_t end) {
  const Job *job = context;
  const Kernels *kernels = kernels_for(job->x->dtype);
  int64_t first = begin * job->rows.length, own = part * job->rows.length;
  void *out = element_at(job->out, first), *x = element_at(job->x, first);
  if (!job->grad) return kernels->norm(&job->rows, end - begin, out, x);
  return kernels->norm_backward(&job->rows, end - begin, out, element_at(job->partial_weight, own),
                                element_at(job->partial_bias, own), element_at(job->grad, first),
                                x);
}

static int64_t row_count(const Job *job) {
  return shape_span(&job->x->shape, 0, job->x->shape.rank - 1);
}

static Tensor *run(const Job *job) {
  if (job->out->numel == 0) return job->out;
  return with_bound(job->out,
                    parallel_for(row_count(job), job->rows.length * NORM_COST, run_rows, job));
}

/* The row of x or of a gradient, and the weight or bias at the same column. */
static bool feeds_norm(const Trace *trace, int input, const int64_t *index, Region *region) {
  return (input == 0 ? feeds_along_dim : feeds_pointwise)(trace, input, index, region);
}

static bool feeds_backward(const Trace *trace, int input, const int64_t *index, Region *region) {
  return input == 2 || feeds_along_dim(trace, input, index, region);
}

static const Op backward_op = {"norm_backward", .attrs_size = sizeof(Norm),
                               .feeds = feeds_backward};
static const Op affine_backward_op = {"norm_backward"};

static bool fused_backward(Backprop *b) {
  Tensor *x = saved(b, 0), *weight = saved(b, 1);
  Job job;
  if (!prepare(&job, b->attrs, x, weight, ABSENT)) return false;
  gb_shape partial =
      GB_SHAPE(parallel_parts(row_count(&job), job.rows.length * NORM_COST), job.rows.length);
  job.grad = as_contiguous(b->grad, x->dtype);
  job.partial_weight = with_bound(tensor_zeros(x->dtype, &partial), BOUND_UNKNOWN);
  job.partial_bias = with_bound(tensor_zeros(x->dtype, &partial), BOUND_UNKNOWN);
  b->finished = true;
  return job.grad && job.partial_weight && job.partial_bias &&
         give_gradient(b, 0, RECORD(&backward_op, run(&job), b->attrs, b->grad, x, weight)) &&
         give_gradient(b, 1, RECORD(&affine_backward_op, job.partial_weight, NULL, b->grad, x)) &&
         give_gradient(b, 2, RECORD(&affine_backward_op, job.partial_bias, NULL, b->grad));
}

/* A pass that records needs the kernel's formula in ops, so that it can be differentiated again. */
static Tensor *norm_derivative(Backprop *b, int input) {
  if (!is_recording(b)) return fused_backward(b) ? ABSENT : NULL;
  if (input == 2) return b->grad;
  const Norm *norm = b->attrs;
  Tensor *x = saved(b, 0), *weight = saved(b, 1);
  Reduced row = last_dim(x);
  if (norm->centred) x = op_sub(x, op_mean(x, row));
  Tensor *inverse_deviation = op_rsqrt(op_add(op_mean(op_mul(x, x), row), scalar(norm->eps)));
  Tensor *z = op_mul(x, inverse_deviation);
  if (input == 1) return op_mul(b->grad, z);
  Tensor *h = weight == ABSENT ? b->grad : op_mul(b->grad, weight);
  Tensor *tilted = op_sub(h, op_mul(z, op_mean(op_mul(h, z), row)));
  return op_mul(norm->centred ? op_sub(tilted, op_mean(h, row)) : tilted, inverse_deviation);
}

static bool is_nan_result(const double *values) { return isnan(values[OUTPUT]); }

#define INPUT_AND_WEIGHT (SAVE(0) | SAVE(1))
static const Op norm_op = {"layer_norm",
                           norm_derivative,
                           {INPUT_AND_WEIGHT, INPUT_AND_WEIGHT, INPUT_AND_WEIGHT},
                           sizeof(Norm),
                           .broadcasts = true,
                           .feeds = feeds_norm,
                           .hazards =
                               HAZARDS({false, is_nan_result, NO_INPUT,
                                        "divides by a row's deviation, which is 0 or overflows",
                                        "give it an eps above 0, and keep its input in scale."})};

static Tensor *flattened(Tensor *x, int last_dims) {
  if (x == ABSENT || last_dims == 1) return x;
  gb_shape shape = x->shape;
  shape.rank -= last_dims - 1;
  shape.dim[shape.rank - 1] = shape_span(&x->shape, shape.rank - 1, x->shape.rank);
  return op_reshape(x, &shape);
}

static Tensor *normalise(Tensor *x, Tensor *weight, Tensor *bias, double eps, bool centred) {
  gb_dtype dtype;
  if (!x || !weight || !bias || !common_float_type(&dtype, TENSORS(x, weight, bias))) return NULL;
  if (!(eps >= 0)) return FAIL(GB_ERR_ARGUMENT, "eps is %g, but must be at least 0.", eps);
  if (x->shape.rank == 0)
    return FAIL(GB_ERR_SHAPE, "a zero-dim tensor has no dimension to normalise.");
  const Tensor *model = weight != ABSENT ? weight : bias;
  int last_dims = MIN(MAX(model->shape.rank, 1), x->shape.rank);
  gb_shape row = gb_shape_of(x->shape.dim + x->shape.rank - last_dims, last_dims);
  const Tensor *affine[] = {weight, bias};
  for (int i = 0; i < 2; i++)
    if (affine[i] != ABSENT && !same_shape(&affine[i]->shape, &row))
      return FAIL_PAIR(GB_ERR_SHAPE, affine[i], i ? "bias" : "weight", x, "input",
                       "%s %s must match the last dimensions of input %s.", i ? "bias" : "weight",
                       SHAPE_TEXT(affine[i]->shape), SHAPE_TEXT(x->shape));

  Tensor *rows = op_cast(flattened(x, last_dims), dtype);
  if (!rows || !(weight = flattened(weight, last_dims)) || !(bias = flattened(bias, last_dims)))
    return NULL;
  Norm norm = {rows->shape.rank - 1, centred, eps};
  Job job = {0};
  if (!prepare(&job, &norm, rows, weight, bias)) return NULL;
  Tensor *out = RECORD(&norm_op, run(&job), &norm, rows, weight, bias);
  return last_dims == 1 ? out : op_reshape(out, &x->shape);
}

PUBLIC_OP(layer_norm, TAKES(gb_tensor *x, gb_tensor *weight, gb_tensor *bias, double eps),
          normalise(arg(x), optional_arg(weight), optional_arg(bias), eps, true))
PUBLIC_OP(rms_norm, TAKES(gb_tensor *x, gb_tensor *weight, double eps),
          normalise(arg(x), optional_arg(weight), ABSENT, eps, false))
