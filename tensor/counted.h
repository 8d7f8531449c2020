/* Reference counts. They are atomic only once gb_retain() has made an object reachable from other
 * threads. */
#pragma once

#include "callstack/base.h"

ALWAYS_INLINE void count_up(uint32_t *count, bool shared) {
  if (shared)
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
  else
    ++*count;
}

/* True if that was the last reference. */
ALWAYS_INLINE bool count_down(uint32_t *count, bool shared) {
  return (shared ? __atomic_sub_fetch(count, 1, __ATOMIC_ACQ_REL) : --*count) == 0;
}

/* The first member of objects that autograd hangs on tensors and storage. They form chains of any
 * length, so they are freed and shared from a work list and not by recursion. */
typedef struct Counted {
  uint32_t refs;
  bool shared;
  const struct CountedType *type;
  struct Counted *next; /* on such a list */
} Counted;

typedef struct CountedType {
  void (*destroy)(void *object);
  void (*share_parts)(void *object);
} CountedType;

void counted_destroy(Counted *object);

/* These three take any object that starts with a Counted, or NULL. */
void counted_share(void *object);

ALWAYS_INLINE void *counted_ref(void *object) {
  Counted *counted = object;
  if (counted) count_up(&counted->refs, counted->shared);
  return object;
}

ALWAYS_INLINE void counted_release(void *object) {
  Counted *counted = object;
  if (counted && count_down(&counted->refs, counted->shared)) counted_destroy(counted);
}
