/* The memory behind a tensor and its views, with what is known of its values and its writers. */
#pragma once

#include "callstack/stack.h"
#include "tensor/counted.h"
#include "tensor/pool.h"

#include <math.h>

/* A bound is a number that no element's magnitude exceeds. Kernels produce one for free, and it
 * spares most products and optimiser steps a scan for NaN and Inf. */
#define BOUND_UNKNOWN ((double)INFINITY)
#define BOUND_NON_FINITE ((double)NAN) /* some element is NaN or Inf */
#define BOUND_SMALL 0x1p60             /* values below this can be squared without overflow */

static inline bool bound_is_small(double bound) { return bound < BOUND_SMALL; }
/* For a bound that was worked out and not observed: a large one may hide an overflow. */
static inline double estimated_bound(double bound) {
  return bound_is_small(bound) ? bound : BOUND_UNKNOWN;
}
static inline double bound_max(double a, double b) { return a > b || isnan(a) ? a : b; }

typedef struct {
  uint64_t version; /* of the storage just before this write */
  const char *op;
  StackId stack;
  StackId target; /* where the tensor or view that was written to was made, if that is known */
} Write;

/* The latest write, and the last few that were the first after a save for backward. */
typedef struct {
  Write latest;
  Write spoilers[4];
  uint64_t spoiler_count;
} WriteLog;

typedef struct {
  uint32_t refs; /* tensors */
  uint32_t pins; /* one for all the tensors, and one for each record that only reads the values */
  StackId made;
  StackId
      source; /* the call that gave it its values, looking through ops that move or scale them */
  uint64_t version;
  double bound;
  Counted *trace; /* how it came to hold NaN or Inf */
  WriteLog *log;
  size_t bytes;
  bool shared;
  _Atomic bool saved; /* since the last write */
  _Alignas(POOL_ALIGNMENT) char data[];
} Storage;

ALWAYS_INLINE Storage *storage_new(size_t bytes, StackId made) {
  Storage *storage = pool_alloc(sizeof(Storage) + bytes);
  if (storage) *storage = (Storage){1, 1, made, made, .bound = BOUND_UNKNOWN, .bytes = bytes};
  return storage;
}

ALWAYS_INLINE void storage_unpin(Storage *storage) {
  if (!count_down(&storage->pins, storage->shared)) return;
  if (storage->log) pool_free(storage->log, sizeof(WriteLog));
  pool_free(storage, sizeof(Storage) + storage->bytes);
}

/* A trace pins the storage that holds it, so it has to go with the last tensor. */
ALWAYS_INLINE void storage_release(Storage *storage) {
  if (!count_down(&storage->refs, storage->shared)) return;
  counted_release(storage->trace);
  storage_unpin(storage);
}

void storage_share(Storage *storage);

/* Every change to existing values takes these two steps. The first is the only one that can fail;
 * the second bumps the version and notes the current call. */
bool storage_prepare_write(Storage *storage);
void storage_note_write(Storage *storage, StackId target);

/* The call that made the values, or last changed them. */
static inline StackId storage_writer(const Storage *storage) {
  return storage->version ? storage->log->latest.stack : storage->made;
}

/* The write that ended `version`, or NULL if that is no longer known. */
const Write *storage_write_after(const Storage *storage, uint64_t version);
