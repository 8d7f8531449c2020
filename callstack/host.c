#include "callstack/host.h"

#include "callstack/error.h"
#include "callstack/intern.h"

#include <stdarg.h>
#include <string.h>

enum { LABEL_PATH_SIZE = 1024 };

const gb_host *_Atomic current_host;

static const HostStack *intern_frames(const gb_host *host, const gb_site *sites, size_t count) {
  union {
    HostStack stack;
    char bytes[sizeof(HostStack) + MAX_STACK_DEPTH * sizeof(HostFrame)];
  } buffer;
  int depth = (int)MIN(count, MAX_STACK_DEPTH);
  size_t size = sizeof(HostStack) + (size_t)depth * sizeof(HostFrame);
  memset(&buffer, 0, size);
  buffer.stack.truncated = count > MAX_STACK_DEPTH;
  buffer.stack.keep_c_callers = host->keep_c_callers;
  buffer.stack.depth = depth;
  for (int i = 0; i < depth; i++) {
    HostFrame *frame = &buffer.stack.frames[i];
    frame->line = MAX(sites[i].line, 0);
    if (sites[i].file && !(frame->source = source_named(sites[i].file))) return NULL;
    if (sites[i].function && !(frame->function = intern_text(sites[i].function))) return NULL;
  }
  return interned(intern(&buffer, size));
}

bool host_ask(const HostStack **stack) {
  static THREAD_LOCAL bool asking;
  const gb_host *host = current_host;
  *stack = NULL;
  if (!host || asking || settings.call_stack_level < FULL_STACK_LEVEL) return true;
  gb_site sites[MAX_STACK_DEPTH] = {0};
  asking = true;
  size_t count = host->frames(sites, MAX_STACK_DEPTH, host->user);
  asking = false;
  return count == 0 || (*stack = intern_frames(host, sites, count));
}

/* The copy is never freed, since another thread may be asking the host that it replaces. */
static bool set_host(const gb_host *host) {
  if (host && !host->frames) return FAIL(GB_ERR_ARGUMENT, "the host has no frames function.");
  const gb_host *kept = NULL;
  if (host) {
    gb_host copy;
    memset(&copy, 0, sizeof copy);
    copy.frames = host->frames;
    copy.user = host->user;
    copy.keep_c_callers = host->keep_c_callers;
    if (!(kept = interned(intern(&copy, sizeof copy)))) return FAIL_NO_MEMORY(sizeof copy);
  }
  current_host = kept;
  return true;
}
PUBLIC(gb_status, set_host, TAKES(const gb_host *host), status_of(set_host(host)))

static bool push_label(const char *format, va_list arguments) {
  if (!format) return FAIL(GB_ERR_ARGUMENT, "the label is NULL.");
  union {
    Label label;
    char bytes[sizeof(Label) + LABEL_PATH_SIZE];
  } buffer;
  char *path = buffer.bytes + offsetof(Label, path);
  const Label *outer = buffer.label.outer = this_thread.label;
  size_t length = outer ? (size_t)snprintf(path, LABEL_PATH_SIZE, "%s / ", outer->path) : 0;
  int added = length < LABEL_PATH_SIZE
                  ? vsnprintf(path + length, LABEL_PATH_SIZE - length, format, arguments)
                  : -1;
  if (added < 0 || (length += (size_t)added) >= LABEL_PATH_SIZE) {
    error_set_hint(REJECT(GB_ERR_ARGUMENT, "the label path is past the limit of %d bytes.",
                          LABEL_PATH_SIZE - 1),
                   "each gb_label_push() needs a gb_label_pop().");
    return false;
  }
  const Label *label = interned(intern(&buffer, sizeof(Label) + length + 1));
  if (!label) return FAIL_NO_MEMORY(length);
  this_thread.label = label;
  return true;
}

#define DEFINE_LABEL_PUSH(site)                \
  ENTER("label_push", site);                   \
  va_list arguments;                           \
  va_start(arguments, format);                 \
  bool pushed = push_label(format, arguments); \
  va_end(arguments);                           \
  return status_of(pushed)

__attribute__((noinline)) gb_status gb_label_push_at(const gb_site *site, const char *format, ...) {
  DEFINE_LABEL_PUSH(site);
}

__attribute__((noinline)) gb_status(gb_label_push)(const char *format, ...) {
  DEFINE_LABEL_PUSH(NULL);
}

__attribute__((noinline)) gb_status gb_label_pop(void) {
  ENTER("label_pop", NULL);
  if (!this_thread.label) return status_of(FAIL(GB_ERR_LIFETIME, "this thread has no open label."));
  this_thread.label = this_thread.label->outer;
  return GB_OK;
}
