/* The process-wide table that tensors live in. A gb_tensor * is no address: it is a generation in
 * the high half and a slot in the low half. The generation moves on when the handle expires, so an
 * old handle can never reach the slot's next tenant. */
#pragma once

#include "tensor/tensor.h"

enum { CHUNK_SLOTS = 256, MAX_CHUNKS = 1 << 18, MAX_SPARE_SLOTS = 1 << 14 };

extern Tensor *_Atomic slot_chunks[MAX_CHUNKS];

typedef struct {
  Tensor *first;
  uint32_t count;
} SpareSlots;

extern THREAD_LOCAL SpareSlots spare_slots;

bool slots_refill(void);
void slots_overflow(void);
void handle_expire(Tensor *x);

/* Visits each live tensor that this thread made, with LOCK_HANDLES held. */
void visit_live_tensors(void (*visit)(const Tensor *x, void *context), void *context);
Tensor *handle_reject(gb_tensor *handle) COLD;

ALWAYS_INLINE Tensor *slot_take(void) {
  if (UNLIKELY(!spare_slots.first) && !slots_refill()) return NULL;
  Tensor *x = spare_slots.first;
  spare_slots.first = x->base;
  prefetch_object(x->base, sizeof *x);
  spare_slots.count--;
  return x;
}

ALWAYS_INLINE uint32_t generation_of(const Tensor *x) {
  return atomic_load_explicit(&x->generation, memory_order_relaxed);
}

ALWAYS_INLINE void slot_give_back(Tensor *x) {
  if (UNLIKELY(generation_of(x) == 0)) return; /* its generations are used up: retire it */
  if (UNLIKELY(spare_slots.count % MAX_SPARE_SLOTS == 0)) slots_overflow();
  x->base = spare_slots.first;
  spare_slots.first = x;
  spare_slots.count++;
}

ALWAYS_INLINE gb_tensor *handle_bits(const Tensor *x) {
  return (gb_tensor *)((uintptr_t)generation_of(x) << 32 | x->slot);
}

/* Gives the user x, which must be in a scope or otherwise held. */
ALWAYS_INLINE gb_tensor *handle_of(Tensor *x) {
  if (!x->published) x->published = true; /* no store to a tensor that threads may be reading */
  return handle_bits(x);
}

/* The live tensor that a handle names, whichever thread's it is, or NULL. */
ALWAYS_INLINE Tensor *handle_find(const gb_tensor *handle) {
  uint32_t slot = (uint32_t)(uintptr_t)handle, generation = (uintptr_t)handle >> 32;
  if (UNLIKELY(slot / CHUNK_SLOTS >= MAX_CHUNKS || generation == 0)) return NULL;
  Tensor *chunk = atomic_load_explicit(&slot_chunks[slot / CHUNK_SLOTS], memory_order_acquire);
  if (UNLIKELY(!chunk)) return NULL;
  Tensor *x = &chunk[slot % CHUNK_SLOTS];
  return generation_of(x) == generation ? x : NULL;
}

/* The same for a tensor that this thread may use; anything else is an error. */
ALWAYS_INLINE Tensor *handle_resolve(gb_tensor *handle) {
  Tensor *x = handle_find(handle);
  if (LIKELY(x && (x->owner == this_thread.id || is_shared(x)) && x->published)) return x;
  return handle_reject(handle);
}
