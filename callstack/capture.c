/* Each thread remembers the stacks it has seen, and knows one again by comparing a few words.
 *
 * The first stack seen from a call site is filed under that site. Another that reaches the site at
 * the same depth is filed under the first witness at which it differs from the one before, so the
 * table is a trie, and a helper with a hundred callers costs one more lookup. */
#include "callstack/host.h"
#include "callstack/thread.h"
#include "callstack/unwind.h"

#include <stdlib.h>
#include <string.h>

/* Frames of varying size give one stack many layouts, so the table starts afresh past MAX_BYTES. */
enum { FIRST_BITS = 8, MAX_BYTES = 32 << 20 };

typedef struct Known {
  struct Known *next;
  uint64_t key;           /* a hash of what led here, which the fields below confirm */
  const uintptr_t *frame; /* NULL for a stack that was derived from another */
  union {
    struct {
      const char *name;
      gb_site site;
    };
    Surroundings around;
  };
  StackId id;
  int16_t count, plugin_count;
  Witness witnesses[]; /* then one that never holds, then the plugins */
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

ALWAYS_INLINE Plugin *plugins_of(const Known *known) {
  return (Plugin *)&known->witnesses[known->count + 1];
}

static void remember(const Known *head, const Witness *witnesses, const Plugin *plugins) {
  static const uintptr_t zero;
  size_t witness_bytes = (size_t)head->count * sizeof(Witness);
  size_t plugin_bytes = (size_t)head->plugin_count * sizeof(Plugin);
  size_t bytes = sizeof(Known) + witness_bytes + sizeof(Witness) + plugin_bytes;
  Known *known = head->id && make_room() ? malloc(bytes) : NULL;
  if (!known) return;
  *known = *head;
  if (witnesses) memcpy(known->witnesses, witnesses, witness_bytes);
  known->witnesses[known->count] = (Witness){&zero, 1};
  if (plugins) memcpy(plugins_of(known), plugins, plugin_bytes);
  link_in(known);
  table.count++;
  table.bytes += bytes;
}

ALWAYS_INLINE uint64_t first_key(const Call *call) {
  return hash_word((uintptr_t)call->frame, call->frame[1]);
}

COLD static StackId learn(const Call *call, const gb_site *site, uint64_t key) {
  RawStack raw;
  Evidence evidence;
  Plugins plugins;
  unwind_call(call, &raw, &evidence);
  StackId id = stack_intern(call->name, call->site, &raw, &plugins);
  if (id && evidence.count && !plugins.incomplete)
    remember(&(Known){.key = key,
                      .frame = call->frame,
                      .name = call->name,
                      .site = *site,
                      .id = id,
                      .count = (int16_t)evidence.count,
                      .plugin_count = (int16_t)plugins.count},
             evidence.witnesses, plugins.items);
  return id;
}

/* When one library has taken another's place, anything in the table may be out of date. */
__attribute__((noinline)) static StackId confirm_plugins(const Call *call, const gb_site *site,
                                                         const Known *known) {
  if (plugins_are_loaded(plugins_of(known), known->plugin_count)) return known->id;
  forget_all();
  return learn(call, site, first_key(call));
}

READS_OTHER_FRAMES __attribute__((noinline)) static StackId capture_frames(const Call *call) {
  static const gb_site nowhere;
  const gb_site *site = call->site ? call->site : &nowhere;
  uint64_t key = first_key(call);
  for (const Known *known; (known = find(key));) {
    uintptr_t difference;
    if (LIKELY(known->frame == call->frame && known->site.line == site->line &&
               known->name == call->name && known->site.file == site->file &&
               known->site.function == site->function)) {
      const Witness *witness = known->witnesses;
#pragma GCC unroll 8
      while (LIKELY(*witness->slot == witness->value)) witness++;
      ptrdiff_t held = witness - known->witnesses;
      if (LIKELY(held == known->count))
        return LIKELY(!known->plugin_count) ? known->id : confirm_plugins(call, site, known);
      difference = *witness->slot + (uintptr_t)held;
    } else {
      difference = hash_word((uintptr_t)site->file ^ (uintptr_t)call->name, (uint64_t)site->line) ^
                   (uintptr_t)site->function;
    }
    key = hash_word(key, difference);
  }
  return learn(call, site, key);
}

/* hash_word() is one-to-one in each argument, so with the surroundings the key fixes the stack. */
static StackId derive(StackId stack, Surroundings around) {
  uint64_t key = hash_word(0, (uint64_t)stack << 32 | around.inducer);
  key = hash_word(hash_word(key, (uintptr_t)around.label), (uintptr_t)around.host);
  const Known *known = find(key);
  if (known && !known->frame && known->around.label == around.label &&
      known->around.host == around.host)
    return known->id;
  StackId id = stack_surrounded(stack, around);
  remember(&(Known){.key = key, .around = around, .id = id}, NULL, NULL);
  return id;
}

__attribute__((noinline)) static StackId capture_surrounded(const Call *call) {
  const Label *label = this_thread.label;
  Surroundings around = {this_thread.running.stack, label ? label->path : NULL};
  if (current_host && !host_ask(&around.host)) return 0;
  return derive(capture_frames(call), around);
}

StackId capture_stack(const Call *call) {
  bool plain =
      !((uintptr_t)this_thread.label | this_thread.running.stack | (uintptr_t)current_host);
  return LIKELY(plain) ? capture_frames(call) : capture_surrounded(call);
}

StackId capture_induced(StackId stack, StackId inducer) {
  return derive(stack, (Surroundings){inducer});
}
