/* A captured call stack. It holds addresses only; symbols.h turns them into names and lines. */
#pragma once

#include "callstack/base.h"

typedef uint32_t StackId; /* 0: unknown */

enum { MAX_STACK_DEPTH = 128, MAX_BUILD_ID = 32 };

/* An executable or shared library, described so that it can still be read after dlclose(). */
typedef struct {
  const char *path;
  size_t build_id_size;
  unsigned char build_id[MAX_BUILD_ID];
} Module;

typedef struct {
  const Module *module; /* NULL for generated code */
  uintptr_t offset;     /* of the call instruction, as addr2line takes it */
  bool in_library;
} Address;

typedef struct {
  const char *op;  /* the public function that was called, without "gb_" */
  gb_site site;    /* all zero for a call that did not go through the header's macro */
  StackId inducer; /* the forward call whose derivative was running, if any */
  bool truncated;  /* outer frames are missing */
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

StackId stack_intern(const char *op, const gb_site *site, const RawStack *raw);

/* `stack`, noted as having run on behalf of the forward call `inducer`. */
StackId stack_induced(StackId stack, StackId inducer);

const Stack *stack_get(StackId id); /* NULL for 0 */
