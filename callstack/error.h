/* The error record. Code that fails raises one and adds what it knows; callers on the way out add
 * more; the public function delivers it. Text and JSON are drawn from it on demand. */
#pragma once

#include "callstack/call.h"

#include <string.h>

enum { MAX_SITES = 6, MESSAGE_SIZE = 640, NOTE_SIZE = 320, NAME_SIZE = 96 };

/* A line of the user's code that had a part in the failure. */
typedef struct {
  const char *role;
  char op[NAME_SIZE];
  char text[NOTE_SIZE]; /* a sentence that " at FILE:LINE." completes */
  StackId stack;
} Site;

struct gb_error {
  gb_status kind;
  bool is_warning;
  int level; /* the call_stack_level at the time */
  char message[MESSAGE_SIZE];
  char reason[MESSAGE_SIZE]; /* the root cause, where that is not the message */
  char hint[NOTE_SIZE];
  char node[NAME_SIZE];
  StackId forward; /* where the node was made */
  StackId caller;  /* the public call that failed */
  const char *check_file;
  int check_line;
  int site_count;
  Site sites[MAX_SITES]; /* the likeliest line to fix is first */
  uint64_t count;        /* how often this has happened */
  gb_error *cause;
  bool delivered;
  const void *cause_node, *failure_node; /* to find in the graph; never read */
  struct Drawing *drawing;
  char *text, *json, *dot;
};

gb_error *error_raise(const char *file, int line, gb_status kind, bool name_the_call,
                      const char *format, ...) PRINTF_LIKE(5) COLD __attribute__((returns_nonnull));

/* Makes a new error this thread's and returns it, to add to. A call keeps its first error. */
#define RAISE(kind, ...) error_raise(__FILE__, __LINE__, kind, false, __VA_ARGS__)

/* RAISE for a mistake in the call itself: the message starts with the function's name. */
#define REJECT(kind, ...) error_raise(__FILE__, __LINE__, kind, true, __VA_ARGS__)

/* REJECT as a value to return from a function that gives a pointer or a bool. */
#define FAIL(kind, ...)        \
  ({                           \
    REJECT(kind, __VA_ARGS__); \
    NULL;                      \
  })
#define FAIL_NO_MEMORY(bytes) \
  FAIL(GB_ERR_OUT_OF_MEMORY, "could not allocate %zu bytes.", (size_t)(bytes))

/* Takes note of a NULL argument: the failure that it came from stands, or else this is a new one.
 */
void error_null_argument(const char *what) COLD;

/* The error that the current call has raised, or NULL. */
gb_error *error_of_this_call(void);

/* The error's kind, for a call that returns it. From here on a NULL is a new error. */
gb_status error_status(void);
static inline gb_status status_of(bool succeeded) { return succeeded ? GB_OK : error_status(); }

/* These accept a NULL `error`. Sites rank in the order added, and the failing call comes last
 * unless it has been added. `op` may be NULL for the function that `stack` called. */
void error_add_site(gb_error *error, const char *role, const char *op, StackId stack,
                    const char *format, ...) PRINTF_LIKE(5);
void error_set_reason(gb_error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_hint(gb_error *error, const char *format, ...) PRINTF_LIKE(2);

/* Brackets user code. Call these from the very function that calls it, whose frame they mark. */
typedef struct {
  uint64_t errors_before;
} CallbackGuard;
void callback_begin(CallbackGuard *guard);

/* If the callback did not succeed, raises an error about `what` whose cause is the callback's own.
 * Returns `succeeded`. */
bool callback_end(const CallbackGuard *guard, bool succeeded, const char *what);

/* A warning is a record that never becomes the thread's error. NULL if memory ran out. */
gb_error *warning_new(const char *file, int line, gb_status kind, const char *format, ...)
    PRINTF_LIKE(4) COLD;
#define WARNING(kind, ...) warning_new(__FILE__, __LINE__, kind, __VA_ARGS__)
void warning_deliver(gb_error *warning); /* and frees it */

void error_start_thread(void);
void error_deliver(void);
const char *error_kind_name(gb_status kind);

/* The function that a stack ends in, for a message. */
static inline const char *op_of(StackId stack) { return stack ? stack_get(stack)->op : "an op"; }

/* The words before op_of(), so that no report says "came from from_f32()". */
static inline const char *came_from(StackId stack) {
  return strncmp(op_of(stack), "from_", strlen("from_")) == 0 ? "came from the data given to"
                                                              : "came from";
}
