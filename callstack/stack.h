/* A captured call stack. It holds addresses only; symbols.h turns them into names and lines. */
#pragma once

#include "callstack/module.h"

typedef uint32_t StackId; /* 0: unknown */

enum { MAX_STACK_DEPTH = 128 };

/* What is known of a call besides its C frames. Each part may be missing. */
typedef struct {
  StackId inducer; /* the forward call whose derivative was running */
  const char *label;
  const struct HostStack *host;
} Surroundings;

typedef struct {
  const char *op; /* the public function that was called, without "gb_" */
  gb_site site;   /* all zero for a call that did not go through the header's macro */
  Surroundings around;
  bool truncated; /* outer frames are missing */
  int depth;
  Address frames[]; /* innermost first */
} Stack;

/* The return addresses of a live stack, innermost first. */
typedef struct {
  int depth;
  bool truncated;
  uintptr_t returns[MAX_STACK_DEPTH];
  bool in_library[MAX_STACK_DEPTH];
} RawStack;

/* Also lists the plugins that the stack runs through. */
StackId stack_intern(const char *op, const gb_site *site, const RawStack *raw, Plugins *plugins);

/* `stack`, with each part that `around` has in place of its own. */
StackId stack_surrounded(StackId stack, Surroundings around);

const Stack *stack_get(StackId id); /* NULL for 0 */

static inline StackId inducer_of(StackId id) { return id ? stack_get(id)->around.inducer : 0; }
