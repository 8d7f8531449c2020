#include "tensor/tensor.h"

#include "callstack/thread.h"
#include "tensor/handle.h"
#include "tensor/scope.h"

#include <string.h>

static Storage no_storage;
Tensor absent_tensor = {.shared = true, .storage = &no_storage};

/* A tensor in the current scope with no layout yet. It takes over a reference to `storage`. */
ALWAYS_INLINE Tensor *tensor_on(Storage *storage, gb_dtype dtype, StackId made) {
  if (UNLIKELY(!storage)) return NULL;
  Tensor *x = scope_reserve() ? slot_take() : NULL;
  if (UNLIKELY(!x)) {
    storage_release(storage);
    return NULL;
  }
  x->holds = x->users = x->refs = 1;
  x->retains = x->epoch = x->cut = 0;
  STORE_RELAXED(x->owner, this_thread.id);
  x->dtype = dtype;
  x->is_scalar = x->untracked_view = x->contiguous = x->frozen = x->shared = x->published = false;
  x->storage = storage;
  x->data = storage->data;
  x->node = NULL;
  x->base = NULL;
  x->made = made;
  x->scope_index = scope_push(x);
  return x;
}

ALWAYS_INLINE Tensor *allocate(gb_dtype dtype, int64_t numel) {
  StackId made = current_stack();
  Tensor *x = tensor_on(storage_new((size_t)numel * dtype_size(dtype), made), dtype, made);
  if (!x) return NULL;
  x->numel = numel;
  if (!is_float(dtype) || numel == 0) x->storage->bound = 0;
  return x;
}

ALWAYS_INLINE void copy_layout(Tensor *to, const Tensor *from) {
  to->shape = from->shape;
  memcpy(to->stride, from->stride, sizeof to->stride);
  to->contiguous = from->contiguous;
}

static void set_layout(Tensor *x, const Layout *layout) {
  x->shape = layout->shape;
  memcpy(x->stride, layout->stride, sizeof x->stride);
  bool contiguous = true;
  x->numel = 1;
  for (int d = x->shape.rank; d-- > 0; x->numel *= x->shape.dim[d])
    contiguous &= x->shape.dim[d] == 1 || x->stride[d] == x->numel;
  x->contiguous = contiguous || x->numel == 0;
}

Tensor *tensor_dense(gb_dtype dtype, const Layout *layout) {
  Tensor *x = allocate(dtype, shape_numel(&layout->shape));
  if (x) set_layout(x, layout);
  return x;
}

Tensor *tensor_new(gb_dtype dtype, const gb_shape *shape) {
  Tensor *x = check_shape(shape) ? allocate(dtype, shape_numel(shape)) : NULL;
  if (!x) return NULL;
  x->shape = *shape;
  int64_t step = 1;
  for (int d = shape->rank; d-- > 0; step *= MAX(shape->dim[d], 1)) x->stride[d] = step;
  x->contiguous = true;
  return x;
}

Tensor *tensor_like(const Tensor *x, gb_dtype dtype) {
  if (!x->contiguous && !is_dense(x)) return tensor_new(dtype, &x->shape);
  Tensor *like = allocate(dtype, x->numel);
  if (like) copy_layout(like, x);
  return like;
}

ALWAYS_INLINE Tensor *on_same_storage(const Tensor *x) {
  count_up(&x->storage->refs, x->storage->shared);
  Tensor *view = tensor_on(x->storage, x->dtype, current_stack());
  if (view) view->is_scalar = x->is_scalar;
  return view;
}

Tensor *tensor_view(const Tensor *x, const Layout *layout) {
  Tensor *view = on_same_storage(x);
  if (!view) return NULL;
  set_layout(view, layout);
  if (view->numel) view->data += (size_t)layout->offset * dtype_size(x->dtype);
  return view;
}

Tensor *tensor_alias(const Tensor *x) {
  Tensor *alias = on_same_storage(x);
  if (!alias) return NULL;
  copy_layout(alias, x);
  alias->numel = x->numel;
  alias->data = x->data;
  return alias;
}

Layout layout_of(const Tensor *x) {
  Layout layout = {x->shape, .offset = (x->data - x->storage->data) >> dtype_shift(x->dtype)};
  memcpy(layout.stride, x->stride, sizeof layout.stride);
  return layout;
}

bool is_dense(const Tensor *x) {
  if (x->contiguous) return true;
  int order[MAX_RANK];
  order_by_stride(x->shape.rank, x->stride, order);
  int64_t step = 1;
  for (int i = x->shape.rank; i-- > 0; step *= x->shape.dim[order[i]])
    if (x->shape.dim[order[i]] != 1 && x->stride[order[i]] != step) return false;
  return true;
}

/* Of the views on offer only expand() repeats elements. */
bool overlaps_itself(const Tensor *x) {
  for (int d = 0; !x->contiguous && d < x->shape.rank; d++)
    if (x->stride[d] == 0 && x->shape.dim[d] > 1) return true;
  return false;
}

void tensor_share(Tensor *x) {
  for (; x && !is_shared(x); x = x->base) {
    x->shared = true;
    storage_share(x->storage);
    counted_share(x->node);
  }
}

void tensor_unref(Tensor *x) {
  if (!count_down(&x->refs, is_shared(x))) return;
  Storage *storage = x->storage;
  bool shared = is_shared(x);
  if (shared) lock(LOCK_HANDLES); /* its maker may be in visit_live_tensors() */
  STORE_RELAXED(x->owner, 0);
  if (shared) unlock(LOCK_HANDLES);
  slot_give_back(x);
  storage_release(storage);
}

void tensor_unuse(Tensor *x) {
  while (x && count_down(&x->users, is_shared(x))) {
    Tensor *base = x->base;
    Node *node = x->node;
    bool watched = node && is_shared(x);
    if (watched) lock(LOCK_HANDLES);
    x->base = NULL;
    if (node) x->node = NULL;
    if (watched) unlock(LOCK_HANDLES);
    tensor_unref(x);
    counted_release(node);
    x = base;
  }
}

void tensor_unhold(Tensor *x) {
  if (!count_down(&x->holds, is_shared(x))) return;
  if (x->published) handle_expire(x);
  tensor_unuse(x);
}

void blame_operand(gb_error *error, const Tensor *x, const char *name) {
  if (error->site_count == 0 && error->level > 0)
    error_add_site(error, "call", NULL, error->caller, "The failing call is");
  const Stack *made = stack_get(x->made);
  if (made)
    error_add_site(error, "operand", NULL, x->made, "The %s, %s %s, %s %s()", name,
                   dtype_name(x->dtype), SHAPE_TEXT(x->shape), came_from(x->made), made->op);
}
