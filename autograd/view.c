#include "autograd/core_ops.h"
#include "autograd/node.h"

/* A view knows its base so that a write through either reaches the other's history. Derivatives
 * write to nothing, and do without. */
Tensor *record_view(const Op *op, Tensor *x, const Layout *layout, const void *attrs) {
  Tensor *view = tensor_view(x, layout);
  if (view && !current_derivative()) {
    view->base = tensor_use(x->base ? x->base : x);
    view->epoch = view->base->epoch;
    view->untracked_view = x->untracked_view || (grad_state.no_grad && requires_grad(x));
  }
  return RECORD(op, view, attrs, x);
}

/* Finds strides that give the same elements in the same order under another shape. Each run of
 * dimensions that is contiguous in itself may be cut up anew. */
static bool restride(const Tensor *x, Layout *view) {
  int to = view->shape.rank;
  for (int from = x->shape.rank; from > 0;) {
    int64_t step = x->stride[--from], run = x->shape.dim[from];
    if (run == 1) continue;
    while (from > 0 && (x->shape.dim[from - 1] == 1 || x->stride[from - 1] == step * run))
      run *= x->shape.dim[--from];
    int64_t covered = 1;
    for (; covered < run; covered *= view->shape.dim[to]) view->stride[--to] = step * covered;
    if (covered != run) return false;
  }
  return true;
}

static Tensor *reshape_derivative(Backprop *b, int input) {
  return op_reshape(b->grad, input_shape(b, input));
}

static const Op reshape_op = {"reshape", reshape_derivative, .is_view = true};

Tensor *op_reshape(Tensor *x, const gb_shape *shape) {
  if (!x) return NULL;
  Layout layout = contiguous_layout(shape);
  if (!x->contiguous && !restride(x, &layout)) return op_reshape(op_clone(x), shape);
  layout.offset = layout_of(x).offset;
  return record_view(&reshape_op, x, &layout, NULL);
}

static const Op expand_op = {"expand", pass_gradient, .broadcasts = true, .is_view = true};

Tensor *op_expand(Tensor *x, const gb_shape *shape) {
  if (!x) return NULL;
  Layout layout = {*shape, .offset = layout_of(x).offset};
  int added = shape->rank - x->shape.rank;
  for (int d = 0; d < x->shape.rank; d++)
    if (x->shape.dim[d] == shape->dim[d + added]) layout.stride[d + added] = x->stride[d];
  return record_view(&expand_op, x, &layout, NULL);
}
