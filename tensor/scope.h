/* Each thread keeps one stack of the tensors that its scopes hold; a scope is a mark in it. */
#pragma once

#include "tensor/tensor.h"

typedef struct {
  uint64_t serial;
  size_t start;
} OpenScope;

typedef struct {
  VECTOR(Tensor *) held;  /* NULL where one was dropped */
  VECTOR(OpenScope) open; /* the user's scopes, outermost first */
  size_t floor;           /* a callback may not close scopes below this, */
  size_t held_floor;      /* nor drop tensors below this */
  uint64_t opened;
} Scopes;

extern THREAD_LOCAL Scopes scopes;

bool scope_grow(void);

ALWAYS_INLINE bool scope_reserve(void) {
  return LIKELY(scopes.held.count < scopes.held.capacity) || scope_grow();
}

/* Hands one hold on x to the current scope, which must have room. */
ALWAYS_INLINE uint32_t scope_push(Tensor *x) {
  scopes.held.items[scopes.held.count] = x;
  return (uint32_t)scopes.held.count++;
}

/* The library's own scopes: everything made since scope_mark() goes at scope_rewind(). */
ALWAYS_INLINE size_t scope_mark(void) { return scopes.held.count; }

ALWAYS_INLINE void scope_rewind(size_t mark) {
  while (scopes.held.count > mark) {
    Tensor *x = scopes.held.items[--scopes.held.count];
    if (x) tensor_unhold(x);
  }
}

/* The same, but `result`, if it was made since the mark, stays. Returns it. */
Tensor *scope_rewind_keeping(size_t mark, Tensor *result);

/* The same, but the `count` tensors that were made last stay. */
void scope_rewind_keeping_last(size_t mark, size_t count);

/* The bodies of gb_retain() and gb_scope_close_keeping(). */
gb_tensor *scope_retain(gb_tensor *handle);
gb_tensor *scope_close_keeping(gb_scope scope, gb_tensor *result);

/* Holds an older tensor until the current scope is rewound. */
bool scope_borrow(Tensor *x);

static inline bool made_since(size_t mark, const Tensor *x) {
  return !is_shared(x) && x->scope_index >= mark && x->scope_index < scopes.held.count &&
         scopes.held.items[x->scope_index] == x;
}

/* The scope that a user's callback runs in. Leaving it closes any scope that the callback left
 * open; the tensors stay until the caller rewinds. */
typedef struct {
  size_t floor, held_floor;
} ScopeFence;
ScopeFence scope_fence(void);
void scope_unfence(ScopeFence fence);
