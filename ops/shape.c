/* Views: the same memory under another shape. */
#include "ops/ops.h"

static Tensor *reshape(Tensor *x, gb_shape shape) {
  if (!x || !check_rank(&shape)) return NULL;
  const gb_shape asked = shape;
  int inferred = 0;
  while (inferred < shape.rank && shape.dim[inferred] != -1) inferred++;
  if (inferred < shape.rank) shape.dim[inferred] = 1;
  if (!check_shape(&shape)) return NULL;
  int64_t known = shape_numel(&shape);
  if (inferred < shape.rank && known) shape.dim[inferred] = x->numel / known;
  if (shape_numel(&shape) == x->numel && (known || inferred == shape.rank))
    return op_reshape(x, &shape);
  blame_operand(REJECT(GB_ERR_SHAPE, "shape %s, of %lld elements, cannot become %s.",
                       SHAPE_TEXT(x->shape), (long long)x->numel, SHAPE_TEXT(asked)),
                x, "input");
  return NULL;
}
PUBLIC_OP(reshape, TAKES(gb_tensor *x, gb_shape shape), reshape(arg(x), shape))

Tensor *op_unsqueeze(Tensor *x, int dim) {
  if (!x) return NULL;
  if (x->shape.rank == MAX_RANK)
    return FAIL(GB_ERR_SHAPE, "shape %s is at the limit of %d dimensions.", SHAPE_TEXT(x->shape),
                MAX_RANK);
  Layout layout = {x->shape};
  layout_insert_dim(&layout, dim);
  return op_reshape(x, &layout.shape);
}

Tensor *op_squeeze(Tensor *x, int dim) {
  if (!x) return NULL;
  Layout layout = {x->shape};
  if (x->shape.rank && x->shape.dim[dim] == 1) layout_remove_dim(&layout, dim);
  return op_reshape(x, &layout.shape);
}

static Tensor *unsqueeze(Tensor *x, int dim) {
  return x && check_dim(&dim, x->shape.rank + 1, &x->shape) ? op_unsqueeze(x, dim) : NULL;
}
PUBLIC_OP(unsqueeze, TAKES(gb_tensor *x, int dim), unsqueeze(arg(x), dim))

static Tensor *squeeze(Tensor *x, int dim) {
  return x && check_dim(&dim, x->shape.rank, &x->shape) ? op_squeeze(x, dim) : NULL;
}
PUBLIC_OP(squeeze, TAKES(gb_tensor *x, int dim), squeeze(arg(x), dim))

static Tensor *expand(Tensor *x, gb_shape shape) {
  if (!x || !check_rank(&shape)) return NULL;
  int added = shape.rank - x->shape.rank;
  for (int d = 0; d < x->shape.rank && added >= 0; d++)
    if (shape.dim[d + added] == -1) shape.dim[d + added] = x->shape.dim[d];
  if (!check_shape(&shape)) return NULL;
  if (broadcasts_to(&x->shape, &shape)) return op_expand(x, &shape);
  blame_operand(REJECT(GB_ERR_SHAPE, "shape %s does not broadcast to %s.", SHAPE_TEXT(x->shape),
                       SHAPE_TEXT(shape)),
                x, "input");
  return NULL;
}
PUBLIC_OP(expand, TAKES(gb_tensor *x, gb_shape shape), expand(arg(x), shape))

typedef struct {
  int from[MAX_RANK]; /* the input's dimension behind each of the output's */
} Order;

static Tensor *op_permute(Tensor *x, const Order *order);

static Tensor *permute_derivative(Backprop *b, int input) {
  const Order *order = b->attrs;
  Order inverse = {0};
  for (int d = 0; d < input_shape(b, input)->rank; d++) inverse.from[order->from[d]] = d;
  return op_permute(b->grad, &inverse);
}

static const Op permute_op = {"permute", permute_derivative, .attrs_size = sizeof(Order),
                              .is_view = true};

static Tensor *op_permute(Tensor *x, const Order *order) {
  if (!x) return NULL;
  Layout layout = layout_of(x);
  for (int d = 0; d < x->shape.rank; d++) {
    layout.shape.dim[d] = x->shape.dim[order->from[d]];
    layout.stride[d] = x->stride[order->from[d]];
  }
  return record_view(&permute_op, x, &layout, order);
}

static Tensor *permute(Tensor *x, gb_shape dims) {
  if (!x || !check_rank(&dims)) return NULL;
  int rank = x->shape.rank;
  Order order = {0};
  unsigned seen = 0;
  for (int d = 0; d < dims.rank; d++) {
    if (dims.dim[d] < -rank || dims.dim[d] >= rank) continue;
    order.from[d] = (int)(dims.dim[d] + rank) % rank;
    seen |= 1U << order.from[d];
  }
  if (dims.rank == rank && seen == (1U << rank) - 1) return op_permute(x, &order);
  return FAIL(GB_ERR_INDEX, "%s does not name each dimension of shape %s once.", SHAPE_TEXT(dims),
              SHAPE_TEXT(x->shape));
}
PUBLIC_OP(permute, TAKES(gb_tensor *x, gb_shape order), permute(arg(x), order))

Tensor *op_transpose(Tensor *x, int dim0, int dim1) {
  Order order = {{0, 1, 2, 3, 4, 5, 6, 7}};
  order.from[dim0] = dim1;
  order.from[dim1] = dim0;
  return op_permute(x, &order);
}

static Tensor *transpose(Tensor *x, int dim0, int dim1) {
  bool valid =
      x && check_dim(&dim0, x->shape.rank, &x->shape) && check_dim(&dim1, x->shape.rank, &x->shape);
  return valid ? op_transpose(x, dim0, dim1) : NULL;
}
PUBLIC_OP(transpose, TAKES(gb_tensor *x, int dim0, int dim1), transpose(arg(x), dim0, dim1))

/* `count` elements along `dim`, `step` apart; with `drop`, one, and the dimension goes. */
static Tensor *narrow(Tensor *x, int dim, int64_t start, int64_t count, int64_t step, bool drop) {
  Layout layouts[] = {layout_of(x), contiguous_layout(&x->shape)};
  for (Layout *layout = layouts; layout < layouts + 2; layout++) {
    layout->offset += start * layout->stride[dim];
    layout->shape.dim[dim] = count;
    if (count > 1) layout->stride[dim] *= step;
    if (drop) layout_remove_dim(layout, dim);
  }
  return record_view(&window_op, x, &layouts[0], &layouts[1]);
}

Tensor *op_narrow(Tensor *x, int dim, int64_t start, int64_t count) {
  return x ? narrow(x, dim, start, count, 1, false) : NULL;
}

static bool check_sliceable(const Tensor *x, int *dim) {
  if (x && x->shape.rank == 0)
    return FAIL(GB_ERR_INDEX, "a zero-dim tensor has no dimension %d.", *dim);
  return x && check_dim(dim, x->shape.rank, &x->shape);
}

static int64_t clamped_position(int64_t position, int64_t size) {
  return position < 0 ? MAX(position + size, 0) : MIN(position, size);
}

static Tensor *slice(Tensor *x, int dim, int64_t start, int64_t end, int64_t step) {
  if (!check_sliceable(x, &dim)) return NULL;
  if (step < 1)
    return FAIL(GB_ERR_ARGUMENT, "the step is %lld, but must be positive.", (long long)step);
  start = clamped_position(start, x->shape.dim[dim]);
  end = clamped_position(end, x->shape.dim[dim]);
  return narrow(x, dim, start, end > start ? (end - start - 1) / step + 1 : 0, step, false);
}
PUBLIC_OP(slice, TAKES(gb_tensor *x, int dim, int64_t start, int64_t end),
          slice(arg(x), dim, start, end, 1))
PUBLIC_OP(slice_step, TAKES(gb_tensor *x, int dim, int64_t start, int64_t end, int64_t step),
          slice(arg(x), dim, start, end, step))

static Tensor *select_one(Tensor *x, int dim, int64_t index) {
  if (!check_sliceable(x, &dim)) return NULL;
  int64_t size = x->shape.dim[dim];
  if (index >= -size && index < size)
    return narrow(x, dim, clamped_position(index, size), 1, 1, true);
  blame_operand(REJECT(GB_ERR_INDEX, "index %lld is out of range for dimension %d of shape %s.",
                       (long long)index, dim, SHAPE_TEXT(x->shape)),
                x, "input");
  return NULL;
}
PUBLIC_OP(select, TAKES(gb_tensor *x, int dim, int64_t index), select_one(arg(x), dim, index))
