/* A tensor: a strided view of a storage, and autograd's place for its history.
 *
 * Inside the library a function that makes a tensor puts it in the thread's current scope, so
 * nothing needs releasing on the way out. One that fails raises an error and returns NULL. */
#pragma once

#include "callstack/error.h"
#include "tensor/shape.h"
#include "tensor/storage.h"

#include <stdatomic.h>

typedef struct Node Node;

/* A tensor dies in three stages, each of which holds one count of the next:
 *   holds: scopes, retains and optimisers. At 0 its handle is stale.
 *   users: views and the backward runner. At 0 it lets go of its node.
 *   refs:  nodes that saved its values. At 0 it lets go of its storage.
 * A node thus never keeps a node alive through a saved value, and the graph has no cycles. */
typedef struct Tensor {
  _Atomic uint32_t generation; /* of the handle; see handle.h */
  uint32_t slot;
  uint32_t holds, users, refs;
  uint32_t retains;       /* how many of the holds gb_release() may undo */
  _Atomic uint32_t owner; /* the thread that made it; 0 while the slot is free */
  uint8_t dtype;          /* a gb_dtype */
  bool is_scalar; /* from gb_scalar(): kept as f64, but takes another operand's float type */
  bool contiguous;
  bool untracked_view; /* of a tensor with a gradient, made where no graph was recorded */
  bool frozen;         /* has a node, which new graphs leave out */
  bool shared;         /* other threads may use it, so its counts are atomic */
  bool published;      /* the user has its handle */
  Storage *storage;
  char *data;
  Node *node;
  struct Tensor *base; /* what a view is a view of; links the free list otherwise */
  uint32_t epoch;      /* counts the changes of node; a view has the last that it saw of its base */
  uint32_t scope_index;
  StackId made;
  StackId cut; /* for a tensor without a node: the call at which its path to a parameter ended */
  int64_t numel;
  gb_shape shape;
  int64_t stride[MAX_RANK];
} Tensor;

/* What GB_NONE is inside the library. It has no node and no elements. */
extern Tensor absent_tensor;
#define ABSENT (&absent_tensor)

/* These leave the elements unset. */
Tensor *tensor_new(gb_dtype dtype, const gb_shape *shape);
Tensor *tensor_like(const Tensor *x, gb_dtype dtype);       /* and in x's order in memory */
Tensor *tensor_dense(gb_dtype dtype, const Layout *layout); /* which must leave no gaps */

/* The same memory under another layout (or the same one), with no history. */
Tensor *tensor_view(const Tensor *x, const Layout *layout);
Tensor *tensor_alias(const Tensor *x);

Layout layout_of(const Tensor *x);
bool is_dense(const Tensor *x); /* its elements fill one run of memory, in any order */
bool overlaps_itself(const Tensor *x);
static inline bool fills_storage(const Tensor *x) {
  return (size_t)x->numel * dtype_size(x->dtype) == x->storage->bytes && is_dense(x);
}

/* The size of a checked dimension, which for a zero-dim tensor is 1. */
static inline int64_t size_along(const Tensor *x, int dim) {
  return x->shape.rank ? x->shape.dim[dim] : 1;
}

static inline bool is_shared(const Tensor *x) { return x->shared; }

/* Makes x, and all that it keeps alive, safe to use from any thread. */
void tensor_share(Tensor *x);

/* Nothing but the caller's one `users` count can see x's memory. */
static inline bool is_exclusive(const Tensor *x) {
  return !is_shared(x) && !x->storage->shared && x->holds == 0 && x->users == 1 && x->refs == 1 &&
         x->storage->refs == 1 && x->storage->pins == 1 && !x->node;
}

ALWAYS_INLINE void tensor_hold(Tensor *x) { count_up(&x->holds, is_shared(x)); }
ALWAYS_INLINE Tensor *tensor_use(Tensor *x) { return count_up(&x->users, is_shared(x)), x; }
ALWAYS_INLINE Tensor *tensor_ref(Tensor *x) { return count_up(&x->refs, is_shared(x)), x; }
void tensor_unhold(Tensor *x);
void tensor_unuse(Tensor *x);
void tensor_unref(Tensor *x);

/* Adds the place where x was made to the report of a mistake that x had a part in. Unless a
 * site was added before, the failing call ranks above it. */
void blame_operand(gb_error *error, const Tensor *x, const char *name);
