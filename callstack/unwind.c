/* This uses the compiler's own unwinder: libunwind would take over a C++ host's exceptions. */
#include "callstack/unwind.h"

#include <unwind.h>

enum { DWARF_RBP = 6, CALLEE_SAVED_REGISTERS = 6 };

/* A function that is waiting for a call to return. */
typedef struct {
  uintptr_t resume;    /* the return address, which lies at sp[-1] */
  const uintptr_t *sp; /* the low end of its frame */
  const uintptr_t *rbp;
} Suspended;

typedef struct {
  const Call *call;
  int count;
  bool interrupted;
  Suspended frames[MAX_STACK_DEPTH + 1]; /* one more, to see where the last ends */
} Walk;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
  Walk *walk = data;
  int by_signal = 0;
  Suspended frame = {_Unwind_GetIPInfo(context, &by_signal), (uintptr_t *)_Unwind_GetCFA(context)};
  if (!frame.resume) return _URC_END_OF_STACK;
  if (walk->count == 0 && frame.sp <= walk->call->frame) return _URC_NO_REASON;
  frame.rbp = (uintptr_t *)_Unwind_GetGR(context, DWARF_RBP);
  walk->interrupted |= by_signal;
  walk->frames[walk->count++] = frame;
  return walk->count == COUNT_OF(walk->frames) ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* The library's frames run from the one that called a callback out to the public function. */
static bool in_library(const Walk *walk, int index) {
  if (index + 1 == walk->count) return false;
  const void *low = walk->frames[index].sp;
  const void *high = walk->frames[index + 1].sp;
  for (const Call *call = walk->call->outer; call; call = call->outer)
    if (call->callback && high > call->callback && low <= (const void *)call->frame) return true;
  return false;
}

READS_OTHER_FRAMES static bool witness(Evidence *evidence, const uintptr_t *slot, uintptr_t value) {
  if (*slot != value || evidence->count == MAX_WITNESSES) return false;
  evidence->witnesses[evidence->count++] = (Witness){slot, value};
  return true;
}

/* Looks for `value` among the registers that were pushed just below `top`. */
static bool witness_pushed(Evidence *evidence, const uintptr_t *top, const uintptr_t *floor,
                           const void *value) {
  bool found = false;
  for (int i = 1; i <= CALLEE_SAVED_REGISTERS && top - i >= floor; i++)
    found |= witness(evidence, top - i, (uintptr_t)value);
  return found;
}

/* A return address fixes the size of a frame, unless that has a VLA or is realigned. Those keep a
 * frame pointer, which the nearest callee that changed rbp has saved. */
READS_OTHER_FRAMES static bool witness_frame_size(Evidence *evidence, const Walk *walk, int index) {
  const Suspended *frame = &walk->frames[index];
  const Suspended *caller = frame + 1;
  bool has_frame_pointer = frame->rbp >= frame->sp && frame->rbp <= caller->sp - 2 &&
                           (uintptr_t)frame->rbp % sizeof(uintptr_t) == 0 &&
                           frame->rbp[1] == caller->resume;
  if (!has_frame_pointer) return true;

  const Suspended *holder = frame;
  while (holder > walk->frames && holder[-1].rbp == frame->rbp) holder--;
  bool found;
  if (holder == walk->frames)
    found = witness(evidence, walk->call->frame, (uintptr_t)frame->rbp);
  else if (holder[-1].rbp >= holder[-1].sp && holder[-1].rbp < holder->sp &&
           witness(evidence, holder[-1].rbp, (uintptr_t)frame->rbp))
    found = true;
  else
    found = witness_pushed(evidence, holder->sp - 1, holder[-1].sp, frame->rbp);

  /* gcc's realigned frames push the address of their upper end. */
  if (frame->rbp != caller->sp - 2) witness_pushed(evidence, frame->rbp, frame->sp, caller->sp);
  return found;
}

static bool gather_evidence(Evidence *evidence, const Walk *walk) {
  for (int i = 0; i < walk->count; i++) {
    if (!witness(evidence, walk->frames[i].sp - 1, walk->frames[i].resume)) return false;
    if (i + 1 < walk->count && !witness_frame_size(evidence, walk, i)) return false;
  }
  return true;
}

void unwind_call(const Call *call, RawStack *stack, Evidence *evidence) {
  Walk walk = {.call = call};
  _Unwind_Backtrace(visit, &walk);
  stack->truncated = walk.count > MAX_STACK_DEPTH;
  stack->depth = MIN(walk.count, MAX_STACK_DEPTH);
  for (int i = 0; i < stack->depth; i++) {
    stack->returns[i] = walk.frames[i].resume;
    stack->in_library[i] = in_library(&walk, i);
  }
  evidence->count = 0;
  if (walk.interrupted || !gather_evidence(evidence, &walk)) evidence->count = 0;
}
