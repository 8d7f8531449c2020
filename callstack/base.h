/* Spellings that every folder of the library shares. */
#pragma once

#include <gradblame.h>
#include <stdatomic.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* initial-exec makes an access one instruction, but dlopen() has only a few hundred bytes of such
 * storage to hand out: anything large goes behind a pointer. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Folds one word into a running hash; the high bits are the good ones. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
  return ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15U;
}

static inline int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

/* For an _Atomic note that only reports read. */
#define STORE_RELAXED(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

/* A long graph outgrows the cache, and its lists and chains are in no order that hardware foresees.
 */
ALWAYS_INLINE void prefetch_object(const void *object, size_t bytes) {
  __builtin_prefetch(object);
  for (size_t line = 64; line < 256; line += 64)
    if (line < bytes) __builtin_prefetch((const void *)((uintptr_t)object + line));
}
