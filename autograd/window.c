/* Gradients through slices, and through writes to views. Both come down to a window on a tensor,
 * and to three ops that are each other's derivatives: look through it, paste into it, blank it. */
#include "autograd/core_ops.h"
#include "autograd/trace.h"

static Tensor *view_through(const Tensor *contiguous, Layout window) {
  window.offset += layout_of(contiguous).offset;
  return tensor_view(contiguous, &window);
}

static Tensor *op_window(Tensor *x, const Layout *window) {
  if (!(x = op_contiguous(x))) return NULL;
  Layout layout = *window;
  layout.offset += layout_of(x).offset;
  return record_view(&window_op, x, &layout, window);
}

static Tensor *paste_derivative(Backprop *b, int input) {
  (void)input;
  return op_window(b->grad, b->attrs);
}

static bool feeds_paste(const Trace *trace, int input, const int64_t *index, Region *region) {
  const Layout *whole = &trace->output.layout;
  int64_t inside[MAX_RANK];
  if (!layout_locate(trace->attrs, offset_of(whole->shape.rank, whole->stride, index), inside))
    return false;
  for (int d = 0; d < trace->inputs[input].layout.shape.rank; d++) region_pin(region, d, inside[d]);
  return true;
}

static const Op paste_op = {"paste", paste_derivative, .attrs_size = sizeof(Layout), .moves = true,
                            .feeds = feeds_paste};

/* Zeros of `shape`, with `part` in the window. */
static Tensor *op_paste(Tensor *part, const Layout *window, const gb_shape *shape) {
  Tensor *whole = part ? tensor_zeros(part->dtype, shape) : NULL;
  Tensor *target = whole ? view_through(whole, *window) : NULL;
  return target ? RECORD(&paste_op, with_bound(whole, copy_into(target, part)), window, part)
                : NULL;
}

static Tensor *window_derivative(Backprop *b, int input) {
  Layout window = *(const Layout *)b->attrs;
  for (int d = 0; d < window.shape.rank; d++)
    if (window.stride[d] == 0) window.shape.dim[d] = MIN(window.shape.dim[d], 1);
  Tensor *grad = op_sum_to(b->grad, &window.shape);
  if (!grad) return NULL;

  /* Adding in place keeps the T slices of a sequence at O(T), and not O(T^2). */
  Tensor *sum = gradient_so_far(b, input, grad->storage->bound);
  if (!sum) return op_paste(grad, &window, input_shape(b, input));
  Tensor *target = view_through(sum, window);
  if (target) add_into(target, grad);
  return target ? ABSENT : NULL;
}

const Op window_op = {"slice", window_derivative, .attrs_size = sizeof(Layout), .is_view = true};

static Tensor *op_blank(Tensor *x, const Layout *window);

static Tensor *blank_derivative(Backprop *b, int input) {
  (void)input;
  return op_blank(b->grad, b->attrs);
}

static const Op blank_op = {"blank", blank_derivative, .attrs_size = sizeof(Layout), .moves = true,
                            .feeds = feeds_pointwise};

static Tensor *op_blank(Tensor *x, const Layout *window) {
  Tensor *copy = x ? tensor_copy(x, x->dtype) : NULL;
  Tensor *target = copy ? view_through(copy, *window) : NULL;
  Tensor *zero = target ? scalar(0) : NULL;
  if (zero) copy_into(target, zero);
  return zero ? RECORD(&blank_op, copy, window, x) : NULL;
}

/* A base and one of its views, as windows on the stretch of memory that the base spans. */
typedef struct {
  Layout base, view;
  int64_t span;
  bool base_is_contiguous;
} Placement;

static Placement placement_of(const Tensor *base, const Tensor *view) {
  Placement place = {layout_of(base), layout_of(view), base->numel > 0, base->contiguous};
  place.view.offset = view->numel ? place.view.offset - place.base.offset : 0;
  place.base.offset = 0;
  for (int d = 0; d < base->shape.rank && base->numel; d++)
    place.span += (base->shape.dim[d] - 1) * base->stride[d];
  return place;
}

static Tensor *as_in_memory(Tensor *x, const Placement *place) {
  return place->base_is_contiguous ? x : op_paste(x, &place->base, &GB_SHAPE(place->span));
}

static Tensor *write_derivative(Backprop *b, int input) {
  const Placement *place = b->attrs;
  Tensor *grad = as_in_memory(b->grad, place);
  if (input == 1) return op_window(grad, &place->view);
  grad = op_blank(grad, &place->view);
  return place->base_is_contiguous ? grad : op_window(grad, &place->base);
}

static const Op write_op = {"write_to_view", write_derivative, .attrs_size = sizeof(Placement),
                            .is_view = true};

Tensor *history_after_write(Tensor *base, Tensor *written_view) {
  Placement place = placement_of(base, written_view);
  return RECORD(&write_op, tensor_alias(base), &place, base, written_view);
}

/* The base has a new history since this view was made, so the view's must hang on that. */
Tensor *refresh_view(Tensor *view) {
  if (!view->untracked_view) {
    Placement place = placement_of(view->base, view);
    GradState outer = grad_state;
    grad_state = (GradState){0};
    Tensor *fresh = op_window(as_in_memory(view->base, &place), &place.view);
    grad_state = outer;
    if (!fresh) return NULL;
    if (fresh->node) {
      fresh->node->name = view->node ? view->node->name : "view";
      fresh->node->stack = view->made;
    }
    adopt_history(view, fresh);
  }
  view->epoch = view->base->epoch;
  return view;
}
