#include "ops/ops.h"

/* Checks the user's dimension and runs `reduce` along it. */
static Tensor *along(Tensor *(*reduce)(Tensor *, Reduced), Tensor *x, int dim, bool keepdim) {
  if (!x || !check_dim(&dim, x->shape.rank, &x->shape)) return NULL;
  return reduce(x, (Reduced){dim, MIN(dim + 1, x->shape.rank), keepdim});
}

static Tensor *over_all(Tensor *(*reduce)(Tensor *, Reduced), Tensor *x) {
  return x ? reduce(x, all_dims(x)) : NULL;
}

#define PUBLIC_REDUCTION(name, reduce)                              \
  PUBLIC_OP(name, TAKES(gb_tensor *x), over_all(reduce, arg(x)))    \
  PUBLIC_OP(name##_dim, TAKES(gb_tensor *x, int dim, bool keepdim), \
            along(reduce, arg(x), dim, keepdim))

static double reduced_count(const Tensor *x, Reduced dims) {
  return (double)shape_span(&x->shape, dims.begin, dims.end);
}

PUBLIC_REDUCTION(sum, op_sum)

Tensor *op_mean(Tensor *x, Reduced dims) {
  if (!x || !require_float(x, "input")) return NULL;
  return op_div(op_sum(x, dims), scalar(reduced_count(x, dims)));
}
PUBLIC_REDUCTION(mean, op_mean)
