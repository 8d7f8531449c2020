#include "tensor/storage.h"

#include "callstack/call.h"

#include <stdatomic.h>

_Static_assert(sizeof(Storage) == POOL_ALIGNMENT, "the pool's classes allow for one such header");

void storage_share(Storage *storage) {
  if (storage->shared) return;
  storage->shared = true;
  if (storage->refs) counted_share(storage->trace);
}

bool storage_prepare_write(Storage *storage) {
  if (!storage->log && (storage->log = pool_alloc(sizeof(WriteLog)))) *storage->log = (WriteLog){0};
  return storage->log;
}

void storage_note_write(Storage *storage, StackId target) {
  WriteLog *log = storage->log;
  log->latest = (Write){storage->version++, this_thread.call->name, current_stack(), target};
  if (atomic_load_explicit(&storage->saved, memory_order_relaxed))
    log->spoilers[log->spoiler_count++ % COUNT_OF(log->spoilers)] = log->latest;
  atomic_store_explicit(&storage->saved, false, memory_order_relaxed);
  storage->source = log->latest.stack;
}

const Write *storage_write_after(const Storage *storage, uint64_t version) {
  const WriteLog *log = storage->log;
  for (int i = 0; log && i < COUNT_OF(log->spoilers); i++)
    if (log->spoilers[i].op && log->spoilers[i].version == version) return &log->spoilers[i];
  return NULL;
}
