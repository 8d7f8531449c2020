/* The public call that this thread is inside: who made it, from where, and whether it failed. */
#pragma once

#include "callstack/settings.h"
#include "callstack/stack.h"

#define STACK_NOT_CAPTURED UINT32_MAX

typedef struct Call {
  struct Call *outer; /* the call that ran the user's callback that made this one */
  const char *name;   /* without "gb_" */
  const gb_site *site;
  const uintptr_t *frame; /* of the public function: [0] the caller's rbp, [1] the return address */
  const void *callback;   /* an address in the library frame that is now running a callback */
  StackId stack;          /* what new tensors and nodes are stamped with */
  bool failed;            /* this call raised the thread's current error */
} Call;

/* The node on whose behalf the user's code is running. */
typedef struct {
  StackId stack;
  const char *crash_text; /* what to print if that code crashes, or NULL */
} RunningNode;

typedef struct {
  Call *call;
  uint32_t id; /* never reused; 0 until the thread's first call */
  const struct Label *label;
  RunningNode running;
} ThisThread;

extern THREAD_LOCAL ThisThread this_thread;

void thread_start(void);
void call_report_failure(const Call *call);

/* The stack of `call`, whatever the level. A stack seen before takes no lock and no unwinding. */
StackId capture_stack(const Call *call);

/* `stack`, noted as having run on behalf of the forward call `inducer`. */
StackId capture_induced(StackId stack, StackId inducer);

/* The current call's stack at level 3, else 0. It is captured on first use. */
ALWAYS_INLINE StackId current_stack(void) {
  Call *call = this_thread.call;
  if (call->stack == STACK_NOT_CAPTURED)
    call->stack = settings.call_stack_level == FULL_STACK_LEVEL ? capture_stack(call) : 0;
  return call->stack;
}

ALWAYS_INLINE void call_enter(Call *call, const char *name, const gb_site *site, void *frame) {
  *call = (Call){this_thread.call, name, site, frame, NULL, STACK_NOT_CAPTURED, false};
  this_thread.call = call;
  if (UNLIKELY(!this_thread.id)) thread_start();
}

ALWAYS_INLINE void call_leave(Call *call) {
  if (UNLIKELY(call->failed)) call_report_failure(call);
  this_thread.call = call->outer;
}

/* The first statement of a public function. Its failure is reported when it returns. */
#define ENTER(name, site)                         \
  __attribute__((cleanup(call_leave))) Call call; \
  call_enter(&call, name, site, __builtin_frame_address(0))

#define TAKES(...) (__VA_ARGS__)
#define UNPARENTHESISE(...) __VA_ARGS__

/* Defines gb_NAME and gb_NAME_at, which both return `result`. They are never inlined, even under
 * LTO, because their frame is where the user's stack starts. */
#define PUBLIC(type, name, parameters, result)                                                    \
  __attribute__((noinline)) type gb_##name##_at(const gb_site *site, UNPARENTHESISE parameters) { \
    ENTER(#name, site);                                                                           \
    return result;                                                                                \
  }                                                                                               \
  __attribute__((noinline)) type(gb_##name) parameters {                                          \
    ENTER(#name, NULL);                                                                           \
    return result;                                                                                \
  }
