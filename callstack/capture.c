/* Each thread remembers the stacks it has seen, and knows one again by comparing a few words.
 *
 * The first stack seen from a call site is filed under that site. Another that reaches the site at
 * the same depth is filed under the first witness at which it differs from the one before, so the
 * table is a trie, and a helper with a hundred callers costs one more lookup. */
#include "callstack/thread.h"
#include "callstack/unwind.h"

#include <stdlib.h>
#include <string.h>

/* Frames of varying size give one stack many layouts, so the table starts afresh past MAX_BYTES. */
enum { FIRST_BITS = 8, MAX_BYTES = 32 << 20 };

typedef struct Known {
  struct Known *next;
  uint64_t key; /* a hash of what led here, which the fields below confirm */
  const uintptr_t *frame;
  const char *name;
  const char *file;
  int line;
  StackId id;
  int count;
  Witness witnesses[];
} Known;

static THREAD_LOCAL struct {
  Known **buckets;
  int bits;
  uint32_t count;
  size_t bytes;
} table;

static void forget_all(void) {
  for (size_t i = 0; table.buckets && i < (size_t)1 << table.bits; i++)
    for (Known *known = table.buckets[i], *next; known; known = next) {
      next = known->next;
      free(known);
    }
  free(table.buckets);
  memset(&table, 0, sizeof table);
}

ALWAYS_INLINE Known **bucket(uint64_t key) { return &table.buckets[key >> (64 - table.bits)]; }

ALWAYS_INLINE const Known *find(uint64_t key) {
  const Known *known = table.buckets ? *bucket(key) : NULL;
  while (known && known->key != key) known = known->next;
  return known;
}

static void link_in(Known *known) {
  known->next = *bucket(known->key);
  *bucket(known->key) = known;
}

static bool make_room(void) {
  if (table.bytes > MAX_BYTES) forget_all();
  size_t size = table.buckets ? (size_t)1 << table.bits : 0;
  if (table.count < size / 2) return true;
  int bits = size ? table.bits + 1 : FIRST_BITS;
  Known **old = table.buckets;
  Known **grown = calloc((size_t)1 << bits, sizeof(Known *));
  if (!grown) return false;
  table.buckets = grown;
  table.bits = bits;
  for (size_t i = 0; i < size; i++)
    for (Known *known = old[i], *next; known; known = next) {
      next = known->next;
      link_in(known);
    }
  free(old);
  thread_on_exit(forget_all);
  return true;
}

static void remember(const Known *head, const Witness *witnesses) {
  size_t witness_bytes = (size_t)head->count * sizeof(Witness);
  Known *known = head->id && make_room() ? malloc(sizeof(Known) + witness_bytes) : NULL;
  if (!known) return;
  *known = *head;
  if (witnesses) memcpy(known->witnesses, witnesses, witness_bytes);
  link_in(known);
  table.count++;
  table.bytes += sizeof(Known) + witness_bytes;
}

COLD static StackId learn(const Call *call, const gb_site *site, uint64_t key) {
  RawStack raw;
  Evidence evidence;
  unwind_call(call, &raw, &evidence);
  StackId id = stack_intern(call->name, call->site, &raw);
  if (evidence.count)
    remember(
        &(Known){NULL, key, call->frame, call->name, site->file, site->line, id, evidence.count},
        evidence.witnesses);
  return id;
}

__attribute__((no_sanitize("address", "thread"))) StackId capture_stack(const Call *call) {
  static const gb_site nowhere;
  const gb_site *site = call->site ? call->site : &nowhere;
  uint64_t key = hash_word((uintptr_t)call->frame, call->frame[1]);
  for (const Known *known; (known = find(key));) {
    uintptr_t difference = (uintptr_t)site->line ^ (uintptr_t)site->file ^ (uintptr_t)call->name;
    if (known->frame == call->frame && known->line == site->line && known->name == call->name &&
        known->file == site->file) {
      const Witness *witness = known->witnesses;
      const Witness *end = witness + known->count;
      while (witness < end && *witness->slot == witness->value) witness++;
      if (LIKELY(witness == end)) return known->id;
      difference = *witness->slot + (uintptr_t)(end - witness);
    }
    key = hash_word(key, difference);
  }
  return learn(call, site, key);
}

StackId capture_induced(StackId stack, StackId inducer) {
  /* From a start of 0, hash_word() is one-to-one, so the key identifies the pair. */
  uint64_t key = hash_word(0, (uint64_t)stack << 32 | inducer);
  const Known *known = find(key);
  if (known && !known->frame) return known->id;
  StackId id = stack_induced(stack, inducer);
  remember(&(Known){.key = key, .id = id}, NULL);
  return id;
}
