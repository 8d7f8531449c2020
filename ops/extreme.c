/* Largest and smallest elements. NaN counts as both. */
#include "ops/ops.h"
#include "tensor/parallel.h"

static bool check_not_empty(const Tensor *x, Reduced dims) {
  if (shape_span(&x->shape, dims.begin, dims.end) > 0) return true;
  blame_operand(REJECT(GB_ERR_SHAPE, "there are no elements to choose from in shape %s.",
                       SHAPE_TEXT(x->shape)),
                x, "input");
  return false;
}

static Tensor *extreme_derivative(Backprop *b, int input) {
  Tensor *x = saved(b, input);
  Tensor *winners = op_cast(op_or(op_eq(x, saved(b, OUTPUT)), op_isnan(x)), b->grad->dtype);
  return op_mul(winners, op_div(b->grad, op_sum(winners, all_dims(x))));
}
static const Op extreme_op = {
    "extreme", extreme_derivative, {SAVE(0) | SAVE(OUTPUT)}, .moves = true};

static Tensor *extreme(Tensor *x, Reduction kind, Reduced dims) {
  return check_not_empty(x, dims) ? RECORD(&extreme_op, reduce_values(x, kind, dims), NULL, x)
                                  : NULL;
}

typedef struct {
  const Tensor *x, *best;
  Tensor *positions;
  int64_t length, inner;
} Search;

#define SEARCH_AS(Type, is_nan)                                                                    \
  do {                                                                                             \
    const Type *x = element_at(search->x, first), best = ((const Type *)search->best->data)[item]; \
    while (x[position * search->inner] != best && !is_nan(x[position * search->inner]))            \
      position++;                                                                                  \
  } while (0)
#define NEVER(value) false

static double find_first(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Search *search = context;
  for (int64_t item = begin; item < end; item++) {
    int64_t column = item % search->inner, first = (item - column) * search->length + column,
            position = 0;
    if (search->x->dtype == GB_F32)
      SEARCH_AS(float, isnan);
    else if (search->x->dtype == GB_F64)
      SEARCH_AS(double, isnan);
    else if (search->x->dtype == GB_I64)
      SEARCH_AS(int64_t, NEVER);
    else
      SEARCH_AS(uint8_t, NEVER);
    ((int64_t *)search->positions->data)[item] = position;
  }
  return 0;
}

static const Op position_op = {"argmax"};

static Tensor *position_of(Tensor *x, Reduction kind, Reduced dims) {
  if (!check_not_empty(x, dims)) return NULL;
  bool one_dim = dims.end - dims.begin == 1;
  Tensor *dense = one_dim ? as_dense(x, x->dtype) : as_contiguous(x, x->dtype);
  const Tensor *best = reduce_values(dense, kind, dims);
  Tensor *positions = best ? tensor_like(best, GB_I64) : NULL;
  if (!positions) return NULL;
  int64_t length = shape_span(&x->shape, dims.begin, dims.end);
  Search search = {dense, best, positions, length,
                   one_dim && length > 1 ? dense->stride[dims.begin] : 1};
  parallel_for(positions->numel, 2 * length, find_first, &search);
  return RECORD(&position_op, positions, NULL, x);
}

static Tensor *extreme_along(Tensor *x, Reduction kind, Reduced dims) {
  if (x->shape.rank == 0) return op_clone(x);
  Tensor *values =
      op_gather(x, dims.begin, position_of(x, kind, (Reduced){dims.begin, dims.end, true}));
  return dims.keepdim ? values : op_squeeze(values, dims.begin);
}

static Tensor *max_of_all(Tensor *x, Reduced dims) { return extreme(x, REDUCE_MAX, dims); }
static Tensor *min_of_all(Tensor *x, Reduced dims) { return extreme(x, REDUCE_MIN, dims); }
static Tensor *max_along(Tensor *x, Reduced dims) { return extreme_along(x, REDUCE_MAX, dims); }
static Tensor *min_along(Tensor *x, Reduced dims) { return extreme_along(x, REDUCE_MIN, dims); }
static Tensor *argmax(Tensor *x, Reduced dims) { return position_of(x, REDUCE_MAX, dims); }

PUBLIC_REDUCTION(max, max_of_all, max_along)
PUBLIC_REDUCTION(min, min_of_all, min_along)
PUBLIC_REDUCTION(argmax, argmax, argmax)
