/* The caching allocator: per-thread free lists by size class, so a steady loop never calls malloc.
 * A block may be freed by any thread. Blocks are aligned to POOL_ALIGNMENT. */
#pragma once

#include "callstack/base.h"

/* Under AddressSanitizer a cached block counts as freed. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

/* Multiples of 64 bytes up to SMALL_LIMIT, then eight classes per doubling. The large classes leave
 * room for a 64-byte header, so that a power of two of elements wastes nothing. */
enum { POOL_ALIGNMENT = 64, SMALL_LIMIT = 2048 + 64, SMALL_CLASSES = 34, POOL_CLASSES = 400 };

typedef struct {
  size_t cached; /* bytes on the free lists */
  size_t budget; /* the most that may be cached */
  size_t held;   /* bytes taken from the system and not given back */
  void *free[POOL_CLASSES];
} Pool;

extern THREAD_LOCAL Pool *thread_pool;

void *pool_take_from_system(size_t bytes);
void pool_overflow(void *block, size_t size);

/* Rounds `*size` up to its class and returns the class. */
ALWAYS_INLINE size_t size_class(size_t *size) {
  if (LIKELY(*size <= SMALL_LIMIT)) {
    *size = (*size + 63) & ~(size_t)63;
    return *size / 64;
  }
  size_t last = *size - 64 - 1;
  size_t shift = 60 - (size_t)__builtin_clzl(last);
  *size = (((last >> shift) + 1) << shift) + 64;
  return SMALL_CLASSES + (shift - 8) * 8 + (last >> shift) - 8;
}

/* `size` is above 0 and below 2^55. On failure this raises an error and returns NULL. */
ALWAYS_INLINE void *pool_alloc(size_t size) {
  Pool *pool = thread_pool;
  void **list = &pool->free[size_class(&size)];
  void **block = *list;
  if (UNLIKELY(!block)) return pool_take_from_system(size);
  ASAN_UNPOISON_MEMORY_REGION(block, size);
  *list = *block;
  prefetch_object(*list, MIN(size, 256));
  pool->cached -= size;
  return block;
}

ALWAYS_INLINE void pool_free(void *block, size_t size) {
  Pool *pool = thread_pool;
  void **list = &pool->free[size_class(&size)];
  if (UNLIKELY(pool->cached + size > pool->budget)) {
    pool_overflow(block, size);
    return;
  }
  *(void **)block = *list;
  *list = block;
  pool->cached += size;
  ASAN_POISON_MEMORY_REGION((void **)block + 1, size - sizeof(void *));
}

/* A growing array in pooled memory. It starts as all zeros. */
#define VECTOR(Item)        \
  struct {                  \
    Item *items;            \
    size_t count, capacity; \
  }

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `extra` more items; false, with an error raised, if there is no memory. */
#define VECTOR_RESERVE(vector, extra)                                         \
  (LIKELY((vector).count + (extra) <= (vector).capacity) ||                   \
   vector_grow(&(vector).items, &(vector).capacity, (vector).count + (extra), \
               sizeof(__typeof__(*(vector).items))))

#define VECTOR_PUSH(vector, ...) \
  (VECTOR_RESERVE(vector, 1) && ((vector).items[(vector).count++] = (__VA_ARGS__), true))

#define VECTOR_FREE(vector)                                                                 \
  ((vector).items                                                                           \
       ? pool_free((vector).items, (vector).capacity * sizeof(__typeof__(*(vector).items))) \
       : (void)0)

/* Adds to the error for an allocation that failed. Autograd sets it, as only that can count nodes.
 */
extern void (*pool_on_exhaustion)(struct gb_error *error, size_t wanted);
