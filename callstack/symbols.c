#include "callstack/symbols.h"

#include "callstack/debuginfo.h"
#include "callstack/host.h"
#include "callstack/intern.h"
#include "callstack/thread.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct {
  UT_hash_handle hh;
  StackId stack;
  Traceback *traceback;
} Resolved;

static Resolved *resolved;

/* The C++ runtime is loaded only for a program that has C++ names, and so nearly always has it. */
static const char *demangled(const char *name) {
  if (!name || strncmp(name, "_Z", 2) != 0) return name;
  void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);
  char *(*demangle)(const char *, char *, size_t *, int *) =
      runtime ? dlsym(runtime, "__cxa_demangle") : NULL;
  char *text = demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
  const char *kept = text ? intern_text(text) : NULL;
  free(text);
  return kept ? kept : name;
}

static const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* A site has "forward", or "forward<float>", where a frame may have "Net::forward<float>(int)". */
static bool is_in_function(const Frame *frame, const gb_site *site) {
  size_t length = strcspn(site->function, "<");
  if (!frame->function || length == 0) return true;
  for (const char *at = frame->function; *at; at++)
    if ((at == frame->function || strchr(": ", at[-1])) &&
        strncmp(at, site->function, length) == 0 && strchr("(<[", at[length]))
      return true;
  return false;
}

static bool is_in_file(const Frame *frame, const gb_site *site) {
  return frame->file && strcmp(base_name(frame->file), base_name(site->file)) == 0;
}

static void move_to_site(Frame *frame, const Stack *stack) {
  const gb_site *site = &stack->site;
  if (!is_in_file(frame, site)) {
    frame->path = site->file;
    if (*site->file != '/') frame->must_contain = stack->op;
  }
  if (!is_in_file(frame, site) || frame->line != site->line) frame->column = 0;
  frame->file = site->file;
  frame->line = site->line;
  if (!frame->function && *site->function) frame->function = site->function;
}

/* The optimiser merges calls and moves lines, so the site that the macro passed overrules DWARF. */
static void apply_site(Traceback *traceback, const Stack *stack, int innermost_count) {
  const gb_site *site = &stack->site;
  Frame *frames = traceback->frames;
  if (traceback->count == 0) frames[traceback->count++] = (Frame){0};
  Frame *last = &frames[traceback->count - 1];
  if (is_in_function(last, site)) {
    move_to_site(last, stack);
    return;
  }
  for (Frame *outer = last; outer-- > frames;)
    if (is_in_function(outer, site) && is_in_file(outer, site) && outer->line == site->line) {
      while (last > outer) (last--)->hidden = true; /* a wrapper that passed its caller's site on */
      return;
    }

  /* The site was inlined without a record, or merged with another, whose lines these are. */
  last -= innermost_count - 1;
  if (!is_in_function(last, site)) {
    last->file = NULL;
    last->line = last->column = 0;
    last[1] = *last;
    (++last)->function = NULL;
  }
  move_to_site(last, stack);
  traceback->count = (int)(last - frames) + 1;
}

static bool in_c_library(const Frame *frame) {
  const Module *module = frame->address.module;
  return module && strncmp(base_name(module->path), "libc.so", strlen("libc.so")) == 0;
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
    if (frames[i].function && strcmp(frames[i].function, "main") == 0) {
      start = i;
      break;
    }
  for (int i = 0; i < start; i++) frames[i].hidden = true;
}

static Frame host_frame(const HostFrame *frame) {
  const char *file = source_name(frame->source);
  return (Frame){frame->function, file, file, frame->line, .source = frame->source};
}

static bool keeps_c_frames(const Stack *stack) {
  return !stack->around.host || (stack->around.host->keep_c_callers && stack->site.file);
}

static void insert_host_frames(Traceback *traceback, const Stack *stack) {
  const HostStack *host = stack->around.host;
  Frame *frames = traceback->frames;
  int at = traceback->count;
  while (keeps_c_frames(stack) && at > 0 && !frames[at - 1].address.in_library &&
         frames[at - 1].address.module == frames[traceback->count - 1].address.module)
    at--;
  for (int i = 0; i < at; i++) frames[i].hidden = true;
  memmove(frames + at + host->depth, frames + at, (size_t)(traceback->count - at) * sizeof(Frame));
  for (int i = 0; i < host->depth; i++)
    frames[at + i] = host_frame(&host->frames[host->depth - 1 - i]);
  traceback->count += host->depth;
  traceback->truncated = host->truncated || (at == 0 && stack->truncated);
}

static Traceback *resolve(const Stack *stack) {
  const HostStack *host = stack->around.host;
  size_t capacity = (size_t)stack->depth * MAX_INLINED + 2 + (host ? (size_t)host->depth : 0);
  Traceback *traceback = malloc(sizeof *traceback + capacity * sizeof(Frame));
  if (!traceback) return NULL;
  *traceback = (Traceback){stack->truncated};
  int added = 1;
  for (int i = stack->depth; i-- > 0;) {
    Frame *frames = traceback->frames + traceback->count;
    if (!(added = debuginfo_frames(stack->frames[i], frames))) {
      free(traceback);
      return NULL;
    }
    for (int j = 0; j < added; j++) {
      frames[j].function = demangled(frames[j].function);
      frames[j].hidden = stack->frames[i].in_library;
    }
    traceback->count += added;
  }
  if (stack->site.file) apply_site(traceback, stack, added);
  if (!stack->truncated) hide_start_up(traceback);
  if (host) insert_host_frames(traceback, stack);
  Traceback *trimmed =
      realloc(traceback, sizeof *traceback + (size_t)traceback->count * sizeof(Frame));
  return trimmed ? trimmed : traceback;
}

/* Gives the traceback that is kept for the stack, which is `fresh` if there was none. */
static const Traceback *keep(StackId stack, Traceback *fresh) {
  Resolved *entry;
  lock(LOCK_REPORT);
  HASH_FIND(hh, resolved, &stack, sizeof stack, entry);
  if (!entry && fresh && (entry = malloc(sizeof *entry))) {
    *entry = (Resolved){.stack = stack, .traceback = fresh};
    HASH_ADD(hh, resolved, stack, sizeof stack, entry);
    if (!entry->hh.tbl) {
      free(entry);
      entry = NULL;
    }
  }
  unlock(LOCK_REPORT);
  if (!entry || entry->traceback != fresh) free(fresh);
  return entry ? entry->traceback : NULL;
}

const Traceback *traceback_of(StackId stack) {
  if (!stack) return NULL;
  const Traceback *known = keep(stack, NULL);
  return known ? known : keep(stack, resolve(stack_get(stack)));
}

const Frame *innermost_frame(StackId stack) {
  const Traceback *traceback = traceback_of(stack);
  for (int i = traceback ? traceback->count : 0; i-- > 0;)
    if (!traceback->frames[i].hidden) return &traceback->frames[i];
  return NULL;
}

bool recorded_frame(StackId id, Frame *frame) {
  const Stack *stack = stack_get(id);
  if (!stack) return false;
  *frame = (Frame){0};
  if (!keeps_c_frames(stack))
    *frame = host_frame(&stack->around.host->frames[0]);
  else if (stack->site.file)
    move_to_site(frame, stack);
  else if (stack->depth > 0)
    frame->address = stack->frames[0];
  return frame->file || frame->address.module;
}
