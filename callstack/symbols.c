#include "callstack/symbols.h"

#include "callstack/debuginfo.h"
#include "callstack/thread.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { MAX_INLINED = 16 };

typedef struct {
  UT_hash_handle hh;
  StackId stack;
  Traceback *traceback;
} Resolved;

static Resolved *resolved;

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* The optimiser merges calls and moves lines, so the site that the macro passed overrules DWARF. */
static void apply_site(Frame *frame, const gb_site *site) {
  bool same_file = frame->file && strcmp(base_name(frame->file), base_name(site->file)) == 0;
  if (!same_file || !frame->path) frame->path = site->file;
  if (!same_file || frame->line != site->line) frame->column = 0;
  frame->file = site->file;
  frame->line = site->line;
  if (*site->function) frame->function = site->function;
}

static bool in_c_library(const Frame *frame) {
  const Module *module = frame->address.module;
  return module && strncmp(base_name(module->path), "libc.so", strlen("libc.so")) == 0;
}

static bool is_named(const Frame *frame, const char *name) {
  return frame->function && strcmp(frame->function, name) == 0;
}

/* Above main, or a thread's first function, are the entry point and then the C library. */
static void hide_start_up(Traceback *traceback) {
  Frame *frames = traceback->frames;
  int start = 0;
  for (int i = 0; i < traceback->count - 1; i++) {
    if (in_c_library(&frames[i]))
      start = i + 1;
    else if (i > 0)
      break;
  }
  for (int i = 0; i < traceback->count; i++)
    if (is_named(&frames[i], "main")) {
      start = i;
      break;
    }
  for (int i = 0; i < start; i++) frames[i].hidden = true;
}

static Traceback *resolve(const Stack *stack) {
  size_t capacity = (size_t)stack->depth * MAX_INLINED + 1;
  Traceback *traceback = malloc(sizeof *traceback + capacity * sizeof(Frame));
  if (!traceback) return NULL;
  Frame *frames = traceback->frames;
  int count = 0;
  for (int i = 0; i < stack->depth; i++) {
    int added = debuginfo_frames(stack->frames[i], frames + count, MAX_INLINED);
    while (added-- > 0) frames[count++].hidden = stack->frames[i].in_library;
  }
  if (stack->site.file) {
    if (count == 0) frames[count++] = (Frame){0};
    apply_site(&frames[0], &stack->site);
  }
  for (int i = 0; i < count / 2; i++) {
    Frame inner = frames[i];
    frames[i] = frames[count - 1 - i];
    frames[count - 1 - i] = inner;
  }
  traceback->count = count;
  if (!stack->truncated) hide_start_up(traceback);
  Traceback *trimmed = realloc(traceback, sizeof *traceback + (size_t)count * sizeof(Frame));
  return trimmed ? trimmed : traceback;
}

static Resolved *add_resolved(StackId stack) {
  Resolved *entry = calloc(1, sizeof *entry);
  if (!entry) return NULL;
  entry->stack = stack;
  entry->traceback = resolve(stack_get(stack));
  if (entry->traceback) HASH_ADD(hh, resolved, stack, sizeof stack, entry);
  if (entry->hh.tbl) return entry;
  free(entry->traceback);
  free(entry);
  return NULL;
}

const Traceback *traceback_of(StackId stack) {
  if (!stack) return NULL;
  Resolved *entry;
  lock(LOCK_REPORT);
  HASH_FIND(hh, resolved, &stack, sizeof stack, entry);
  if (!entry) entry = add_resolved(stack);
  unlock(LOCK_REPORT);
  return entry ? entry->traceback : NULL;
}

const Frame *innermost_frame(StackId stack) {
  const Traceback *traceback = traceback_of(stack);
  for (int i = traceback ? traceback->count : 0; i-- > 0;)
    if (!traceback->frames[i].hidden) return &traceback->frames[i];
  return NULL;
}
