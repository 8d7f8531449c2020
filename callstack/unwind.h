/* The slow way to a stack, and the evidence by which it can be recognised without unwinding. */
#pragma once

#include "callstack/call.h"

#define READS_OTHER_FRAMES __attribute__((no_sanitize("address", "thread")))

/* A word of the live stack and the value that it had. */
typedef struct {
  const uintptr_t *slot;
  uintptr_t value;
} Witness;

enum { MAX_WITNESSES = 3 * MAX_STACK_DEPTH };

/* Each witness fixes the place of the next. So if a call has the same frame address and all of them
 * hold, read in order, then it has the same stack, and no read has left the live frames. */
typedef struct {
  int count; /* 0 if the stack cannot be recognised, as under a signal handler */
  Witness witnesses[MAX_WITNESSES];
} Evidence;

/* Unwinds from the caller of the public function outwards. */
void unwind_call(const Call *call, RawStack *stack, Evidence *evidence);
