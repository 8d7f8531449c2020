/* Sums, and what is made of them. */
#include "ops/unary.h"
#include "tensor/parallel.h"

Tensor *reduce_by(Reducer reduce, Tensor *x, int *dim, bool keepdim) {
  if (!x || (dim && !check_dim(dim, x->shape.rank, &x->shape))) return NULL;
  return reduce(x, dim ? (Reduced){*dim, MIN(*dim + 1, x->shape.rank), keepdim} : all_dims(x));
}

static double reduced_count(const Tensor *x, Reduced dims) {
  return (double)shape_span(&x->shape, dims.begin, dims.end);
}

static Reduced kept(Reduced dims) { return (Reduced){dims.begin, dims.end, true}; }

PUBLIC_REDUCTION(sum, op_sum, op_sum)

Tensor *op_mean(Tensor *x, Reduced dims) {
  if (!x || !require_float(x, "input")) return NULL;
  return op_per_element(op_sum(x, dims), reduced_count(x, dims));
}
PUBLIC_REDUCTION(mean, op_mean, op_mean)

static Tensor *squares_derivative(Backprop *b, int input) {
  return op_mul(saved(b, input), restore_dims(op_scale(b->grad, 2), *(const Reduced *)b->attrs));
}
static const Op squares_op = {
    "sum_of_squares", squares_derivative, {SAVE(0)}, sizeof(Reduced), .feeds = feeds_reduced};

Tensor *op_sum_of_squares(Tensor *x, Reduced dims) {
  return RECORD(&squares_op, reduce_values(x, REDUCE_SQUARES, dims), &dims, x);
}

static Tensor *variance(Tensor *x, Reduced dims) {
  Tensor *centred = op_sub(x, op_mean(x, kept(dims)));
  return op_per_element(op_sum_of_squares(centred, dims), MAX(reduced_count(x, dims) - 1, 0));
}
PUBLIC_REDUCTION(var, variance, variance)

/* A square root whose derivative at 0 is 0. */
CURVATURE(norm_root, y,
          op_where(op_eq(y, scalar(0)), scalar(0), op_div(scalar(-0.5), op_mul(y, y))))
static const Unary root_op = UNARY(norm_root, OUTPUT, norm_root_curvature, .types = FLOATING);

static Tensor *norm(Tensor *x, Reduced dims) {
  return require_float(x, "input") ? APPLY(root_op, op_sum_of_squares(x, dims), 0) : NULL;
}
PUBLIC_REDUCTION(norm, norm, norm)

/* The shift cancels, so it needs no gradient. */
static Tensor *logsumexp(Tensor *x, Reduced dims) {
  if (!is_float(x->dtype) && !(x = op_cast(x, GB_F32))) return NULL;
  if (x->numel == 0) return op_log(op_sum(x, dims));
  Tensor *largest = reduce_values(x, REDUCE_MAX, dims);
  Tensor *shift = op_where(op_isfinite(largest), largest, tensor_zeros(x->dtype, &SCALAR_SHAPE));
  return op_add(op_log(op_sum(op_shifted_exp(x, restore_dims(shift, dims)), dims)), shift);
}
PUBLIC_REDUCTION(logsumexp, logsumexp, logsumexp)

typedef struct {
  int dim; /* first, for feeds_along_dim() */
  bool reversed;
} Running;

typedef struct {
  Tensor *out;
  const Tensor *x;
  int64_t length, inner;
  bool reversed;
} Scan;

enum { SCAN_STRIP = 256 };

#define SCAN_AS(Type, Total)                                                              \
  do {                                                                                    \
    const Type *restrict x = element_at(scan->x, first);                                  \
    Type *restrict out = element_at(scan->out, first);                                    \
    Total single = 0, totals[SCAN_STRIP];                                                 \
    for (int64_t j = 0; j < width; j++) totals[j] = 0;                                    \
    for (int64_t i = 0, at = 0; i < scan->length; i++, at += step)                        \
      if (width == 1)                                                                     \
        out[at] = (Type)(single += x[at]);                                                \
      else                                                                                \
        for (int64_t j = 0; j < width; j++) out[at + j] = (Type)(totals[j] += x[at + j]); \
  } while (0)

static double scan_strips(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Scan *scan = context;
  int64_t strips = divide_up(scan->inner, SCAN_STRIP),
          step = scan->reversed ? -scan->inner : scan->inner;
  for (int64_t item = begin; item < end; item++) {
    int64_t column = item % strips * SCAN_STRIP, width = MIN(SCAN_STRIP, scan->inner - column);
    int64_t first =
        (item / strips * scan->length + (scan->reversed ? scan->length - 1 : 0)) * scan->inner +
        column;
    if (scan->x->dtype == GB_F32)
      SCAN_AS(float, double);
    else if (scan->x->dtype == GB_F64)
      SCAN_AS(double, double);
    else
      SCAN_AS(uint64_t, uint64_t);
  }
  return 0;
}

static Tensor *op_cumsum(Tensor *x, Running running);

static Tensor *cumsum_derivative(Backprop *b, int input) {
  (void)input;
  const Running *running = b->attrs;
  return op_cumsum(b->grad, (Running){running->dim, !running->reversed});
}

static bool feeds_cumsum(const Trace *trace, int input, const int64_t *index, Region *region) {
  const Running *running = trace->attrs;
  if (running->reversed)
    region->begin[running->dim] = index[running->dim];
  else
    region->end[running->dim] = index[running->dim] + 1;
  return feeds_along_dim(trace, input, index, region);
}

static const Op cumsum_op = {"cumsum", cumsum_derivative, .attrs_size = sizeof(Running),
                             .feeds = feeds_cumsum};

static Tensor *op_cumsum(Tensor *x, Running running) {
  if (!x || !check_dim(&running.dim, x->shape.rank, &x->shape)) return NULL;
  const Tensor *dense = as_dense(x, x->dtype == GB_BOOL ? GB_I64 : x->dtype);
  Tensor *out = dense ? tensor_like(dense, dense->dtype) : NULL;
  if (out && out->numel) {
    int64_t length = size_along(x, running.dim);
    Scan scan = {out, dense, length, length > 1 ? dense->stride[running.dim] : 1, running.reversed};
    parallel_for(x->numel / length / scan.inner * divide_up(scan.inner, SCAN_STRIP),
                 4 * length * MIN(scan.inner, SCAN_STRIP), scan_strips, &scan);
  }
  return RECORD(&cumsum_op,
                with_bound(out, estimated_bound(2 * bound_of_tensor(x) * (double)x->numel)),
                &running, x);
}
PUBLIC_OP(cumsum, TAKES(gb_tensor *x, int dim), op_cumsum(arg(x), (Running){dim}))
