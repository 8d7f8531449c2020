#include "callstack/intern.h"

#include "callstack/thread.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct {
  UT_hash_handle hh;
  uint32_t id;
  _Alignas(max_align_t) char bytes[];
} Entry;

static Entry *by_content;
static Entry **by_id; /* id 1 is at index 0 */
static uint32_t count, capacity;

static Entry *add(const void *bytes, size_t size) {
  if (count == capacity) {
    uint32_t grown = capacity ? 2 * capacity : 256;
    Entry **moved = grown > capacity ? realloc(by_id, grown * sizeof(Entry *)) : NULL;
    if (!moved) return NULL;
    by_id = moved;
    capacity = grown;
  }
  Entry *entry = malloc(sizeof *entry + size);
  if (!entry) return NULL;
  memcpy(entry->bytes, bytes, size);
  HASH_ADD(hh, by_content, bytes, size, entry);
  if (!entry->hh.tbl) {
    free(entry);
    return NULL;
  }
  by_id[count++] = entry;
  entry->id = count;
  return entry;
}

uint32_t intern(const void *bytes, size_t size) {
  Entry *entry;
  lock(LOCK_INTERN);
  HASH_FIND(hh, by_content, bytes, size, entry);
  if (!entry) entry = add(bytes, size);
  unlock(LOCK_INTERN);
  return entry ? entry->id : 0;
}

const void *interned(uint32_t id) {
  if (!id) return NULL;
  lock(LOCK_INTERN);
  const Entry *entry = by_id[id - 1];
  unlock(LOCK_INTERN);
  return entry->bytes;
}

const char *intern_text(const char *text) { return interned(intern(text, strlen(text) + 1)); }
