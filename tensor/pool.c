#include "tensor/pool.h"

#include "callstack/error.h"
#include "callstack/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The cache may hold this, plus twice the most that the thread has had in use. A loop whose shapes
 * keep changing overflows that and starts afresh; a steady one stays inside it. */
enum { BASE_BUDGET = 16 << 20 };
enum { PAGE = 4096, HUGE_BLOCK = 32 << 20 };

static Pool no_pool; /* always empty and always full, so that the inline paths need no NULL test */
THREAD_LOCAL Pool *thread_pool = &no_pool;

void (*pool_on_exhaustion)(gb_error *error, size_t wanted);

static _Atomic size_t held_by_all, chosen_limit;
static _Atomic bool limit_is_chosen;

static size_t memory_limit(void) {
  return limit_is_chosen ? chosen_limit : (size_t)settings.memory_limit_mb << 20;
}

static void *allocate_within_limit(size_t bytes) {
  size_t limit = memory_limit();
  bool allowed = atomic_fetch_add(&held_by_all, bytes) + bytes <= limit || limit == 0;
  void *block = allowed ? aligned_alloc(POOL_ALIGNMENT, bytes) : NULL;
  if (!block) held_by_all -= bytes;
  return block;
}

COLD static void *exhausted(size_t bytes) {
  size_t limit = memory_limit();
  if (this_thread.call->failed) return NULL;
  if (limit && held_by_all + bytes > limit)
    REJECT(GB_ERR_OUT_OF_MEMORY, "%zu more bytes would pass the memory limit of %zu.", bytes,
           limit);
  else
    (void)FAIL_NO_MEMORY(bytes);
  if (pool_on_exhaustion && error_of_this_call()) pool_on_exhaustion(error_of_this_call(), bytes);
  return NULL;
}

static void empty_cache(Pool *pool) {
  for (int i = 0; i < POOL_CLASSES; i++)
    while (pool->free[i]) {
      void **block = pool->free[i];
      pool->free[i] = *block;
      free(block);
    }
  pool->held -= MIN(pool->held, pool->cached);
  held_by_all -= pool->cached;
  pool->cached = 0;
}

static void end_thread(void) {
  empty_cache(thread_pool);
  free(thread_pool);
  thread_pool = &no_pool;
}

/* Fewer faults on first use, and fewer misses of the address cache ever after. It is only advice.
 */
static void ask_for_huge_pages(char *block, size_t bytes) {
  size_t skipped = -(uintptr_t)block % PAGE;
  madvise(block + skipped, (bytes - skipped) / PAGE * PAGE, MADV_HUGEPAGE);
}

void *pool_take_from_system(size_t bytes) {
  if (thread_pool == &no_pool) {
    Pool *pool = calloc(1, sizeof *pool);
    if (!pool) return FAIL_NO_MEMORY(sizeof *pool);
    thread_pool = pool;
    thread_on_exit(end_thread);
  }
  Pool *pool = thread_pool;
  void *block = allocate_within_limit(bytes);
  if (!block && pool->cached) {
    empty_cache(pool);
    block = allocate_within_limit(bytes);
  }
  if (!block) return exhausted(bytes);
  if (bytes >= HUGE_BLOCK) ask_for_huge_pages(block, bytes);
  pool->held += bytes;
  size_t in_use = pool->held - MIN(pool->held, pool->cached);
  pool->budget = MAX(pool->budget, BASE_BUDGET + 2 * in_use);
  return block;
}

void pool_overflow(void *block, size_t size) {
  free(block);
  held_by_all -= size;
  if (thread_pool == &no_pool) return;
  thread_pool->held -= MIN(thread_pool->held, size);
  empty_cache(thread_pool);
}

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
  size_t grown = MAX(MAX(2 * *capacity, needed), 64);
  void *old, *items = pool_alloc(grown * item_size);
  if (!items) return false;
  memcpy(&old, items_pointer, sizeof old);
  if (old) {
    memcpy(items, old, *capacity * item_size);
    pool_free(old, *capacity * item_size);
  }
  memcpy(items_pointer, &items, sizeof items);
  *capacity = grown;
  return true;
}

void gb_set_memory_limit(size_t bytes) {
  chosen_limit = bytes;
  limit_is_chosen = true;
  if (thread_pool != &no_pool) empty_cache(thread_pool);
}

size_t gb_memory_held(void) { return held_by_all; }
