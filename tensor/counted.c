#include "tensor/counted.h"

typedef struct {
  Counted *waiting;
  bool draining;
} WorkList;

static THREAD_LOCAL WorkList to_destroy, to_share;

/* Only the outermost call works through the list; those made from inside it just add to it. */
ALWAYS_INLINE void process(WorkList *list, Counted *object, bool destroy) {
  object->next = list->waiting;
  list->waiting = object;
  if (list->draining) return;
  list->draining = true;
  while ((object = list->waiting)) {
    list->waiting = object->next;
    (destroy ? object->type->destroy : object->type->share_parts)(object);
  }
  list->draining = false;
}

void counted_destroy(Counted *object) { process(&to_destroy, object, true); }

void counted_share(void *object) {
  Counted *counted = object;
  if (!counted || counted->shared) return;
  counted->shared = true;
  process(&to_share, counted, false);
}
