#include "callstack/stack.h"

#include "callstack/intern.h"

#include <string.h>

/* Records are interned by their bytes, so each starts zeroed, padding included. */
typedef union {
  Stack stack;
  char bytes[sizeof(Stack) + MAX_STACK_DEPTH * sizeof(Address)];
} StackBuffer;

static size_t stack_size(const Stack *stack) {
  return sizeof(Stack) + (size_t)stack->depth * sizeof(Address);
}

StackId stack_intern(const char *op, const gb_site *site, const RawStack *raw, Plugins *plugins) {
  StackBuffer buffer;
  memset(&buffer, 0, sizeof buffer);
  Stack *stack = &buffer.stack;
  stack->op = op;
  if (site && site->file) {
    stack->site.file = intern_text(site->file);
    stack->site.function = intern_text(site->function ? site->function : "");
    stack->site.line = site->line;
    if (!stack->site.file || !stack->site.function) return 0;
  }
  stack->truncated = raw->truncated;
  stack->depth = raw->depth;
  for (int i = 0; i < raw->depth; i++) {
    stack->frames[i].offset = raw->returns[i] - 1; /* inside the call, not after it */
    stack->frames[i].in_library = raw->in_library[i];
  }
  return module_locate(stack->frames, stack->depth, plugins) ? intern(stack, stack_size(stack)) : 0;
}

StackId stack_surrounded(StackId stack, Surroundings around) {
  if (!stack) return 0;
  const Stack *original = stack_get(stack);
  StackBuffer buffer;
  memcpy(&buffer, original, stack_size(original));
  if (around.inducer) buffer.stack.around.inducer = around.inducer;
  if (around.label) buffer.stack.around.label = around.label;
  if (around.host) buffer.stack.around.host = around.host;
  return intern(&buffer, stack_size(original));
}

const Stack *stack_get(StackId id) { return interned(id); }
