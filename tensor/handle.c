#include "tensor/handle.h"

#include "callstack/thread.h"

#include <stdlib.h>
#include <string.h>

enum { OBITUARIES = 4096 };

/* Where an expired handle's tensor was made and let go; its slot has forgotten. */
typedef struct {
  const gb_tensor *handle;
  StackId made, ended;
} Obituary;

Tensor *_Atomic slot_chunks[MAX_CHUNKS];
THREAD_LOCAL SpareSlots spare_slots;

static uint32_t chunk_count;
static Tensor *abandoned; /* lists of spare slots; the first of each links the next by `data` */

static THREAD_LOCAL Obituary *obituaries;
static THREAD_LOCAL uint32_t obituary_count;

static void abandon_spare_slots(void) {
  if (!spare_slots.first) return;
  lock(LOCK_HANDLES);
  spare_slots.first->data = (char *)abandoned;
  spare_slots.first->numel = spare_slots.count;
  abandoned = spare_slots.first;
  unlock(LOCK_HANDLES);
  spare_slots = (SpareSlots){0};
}

static void end_thread(void) {
  abandon_spare_slots();
  free(obituaries);
  obituaries = NULL;
}

/* Also reached with no spare slots, by a thread that may only ever free them. */
void slots_overflow(void) {
  abandon_spare_slots();
  thread_on_exit(end_thread);
}

static SpareSlots add_chunk(void) {
  Tensor *chunk = chunk_count < MAX_CHUNKS ? calloc(CHUNK_SLOTS, sizeof(Tensor)) : NULL;
  if (!chunk) return (SpareSlots){0};
  for (uint32_t i = 0; i < CHUNK_SLOTS; i++) {
    atomic_init(&chunk[i].generation, 1);
    chunk[i].slot = chunk_count * CHUNK_SLOTS + i;
    chunk[i].base = i + 1 < CHUNK_SLOTS ? &chunk[i + 1] : NULL;
  }
  slot_chunks[chunk_count++] = chunk;
  return (SpareSlots){chunk, CHUNK_SLOTS};
}

bool slots_refill(void) {
  thread_on_exit(end_thread);
  if (!obituaries) obituaries = calloc(OBITUARIES, sizeof(Obituary));
  if (!obituaries) return FAIL_NO_MEMORY(OBITUARIES * sizeof(Obituary));
  lock(LOCK_HANDLES);
  if (abandoned) {
    spare_slots = (SpareSlots){abandoned, (uint32_t)abandoned->numel};
    abandoned = (Tensor *)abandoned->data;
  } else {
    spare_slots = add_chunk();
  }
  bool full = chunk_count == MAX_CHUNKS;
  unlock(LOCK_HANDLES);
  if (spare_slots.first) return true;
  return full ? FAIL(GB_ERR_OUT_OF_MEMORY, "the limit of 2^26 live tensors is reached.")
              : FAIL_NO_MEMORY(CHUNK_SLOTS * sizeof(Tensor));
}

void handle_expire(Tensor *x) {
  if (x->made && obituaries)
    obituaries[obituary_count++ % OBITUARIES] =
        (Obituary){handle_bits(x), x->made, this_thread.call ? current_stack() : 0};
  x->published = false;
  atomic_store_explicit(&x->generation, generation_of(x) + 1, memory_order_relaxed);
}

static void reject_stale(const gb_tensor *handle) {
  Obituary found = {0};
  for (int i = 0; obituaries && i < OBITUARIES; i++)
    if (obituaries[i].handle == handle) found = obituaries[i];
  const char *ender = op_of(found.ended);
  bool by_name = strcmp(ender, "drop") == 0 || strcmp(ender, "release") == 0;
  gb_error *error = REJECT(GB_ERR_STALE_HANDLE, "a tensor was used after %s.",
                           by_name       ? "it was let go"
                           : found.ended ? "its scope closed"
                                         : "its scope closed, or it was let go");
  if (by_name) error_add_site(error, "cause", NULL, found.ended, "It was let go by %s()", ender);
  error_add_site(error, "operand", NULL, found.made, "The tensor was made by %s()",
                 op_of(found.made));
  if (!by_name)
    error_add_site(error, "closed", NULL, found.ended, "Its scope ended with %s()", ender);
  error_set_hint(error, "%s",
                 by_name ? "let it go after its last use."
                         : "keep it with gb_retain() or gb_scope_close_keeping().");
}

Tensor *handle_reject(gb_tensor *handle) {
  const Tensor *x = handle_find(handle);
  if (!handle) {
    error_null_argument("a tensor argument");
  } else if (handle == GB_NONE) {
    REJECT(GB_ERR_ARGUMENT, "GB_NONE was passed for a tensor that is required.");
  } else if (x && x->published) {
    error_set_hint(REJECT(GB_ERR_LIFETIME, "a tensor belongs to another thread."),
                   "the thread that made it must call gb_retain() on it first.");
  } else {
    reject_stale(handle);
  }
  return NULL;
}

void visit_live_tensors(void (*visit)(const Tensor *x, void *context), void *context) {
  lock(LOCK_HANDLES);
  for (uint32_t i = 0; i < chunk_count; i++)
    for (const Tensor *x = slot_chunks[i], *end = x + CHUNK_SLOTS; x < end; x++)
      if (x->owner == this_thread.id) visit(x, context);
  unlock(LOCK_HANDLES);
}
