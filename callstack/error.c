#include "callstack/error.h"

#include "callstack/report.h"
#include "callstack/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CAUSES = 8 };

static THREAD_LOCAL struct {
  gb_error *last;
  gb_error *reserve; /* allocated beforehand, for when memory has run out */
  uint64_t raised;
  bool cleared;
  bool pending; /* a NULL argument is taken to come from `last` */
  bool handling;
} errors;

/* Stands in when not even the reserve could be had. Nothing writes to it. */
static gb_error no_memory = {.kind = GB_ERR_OUT_OF_MEMORY,
                             .message = "there is no memory left, even to describe an error.",
                             .count = 1,
                             .delivered = true};

const char *error_kind_name(gb_status kind) {
  static const char *const names[] = {
      [GB_OK] = "Ok",
      [GB_ERR_ARGUMENT] = "InvalidArgument",
      [GB_ERR_SHAPE] = "Shape",
      [GB_ERR_DTYPE] = "Dtype",
      [GB_ERR_INDEX] = "Index",
      [GB_ERR_STALE_HANDLE] = "StaleHandle",
      [GB_ERR_LIFETIME] = "Lifetime",
      [GB_ERR_IN_PLACE] = "InPlace",
      [GB_ERR_NON_FINITE] = "NonFinite",
      [GB_ERR_SAVED_VALUE_CHANGED] = "SavedValueChanged",
      [GB_ERR_GRAPH_FREED] = "GraphFreed",
      [GB_ERR_NO_GRADIENT] = "NoGradient",
      [GB_ERR_BAD_GRADIENT] = "BadGradient",
      [GB_ERR_RECOMPUTATION] = "Recomputation",
      [GB_ERR_CALLBACK] = "Callback",
      [GB_ERR_OUT_OF_MEMORY] = "OutOfMemory",
      [GB_ERR_GRAPHS_PILE_UP] = "GraphsPileUp",
      [GB_ERR_SETTING] = "Setting",
      [GB_ERR_FILE] = "File",
      [GB_ERR_FORMAT] = "Format",
      [GB_ERR_NAME] = "Name",
  };
  return (unsigned)kind < COUNT_OF(names) ? names[kind] : "Unknown";
}

static bool writable(const gb_error *error) { return error && error != &no_memory; }

static void error_free(gb_error *error) {
  while (writable(error)) {
    gb_error *cause = error->cause;
    free(error->text);
    free(error->json);
    free(error->dot);
    free(error->drawing);
    if (errors.reserve)
      free(error);
    else
      errors.reserve = error;
    error = cause;
  }
}

static void end_thread(void) {
  error_free(errors.last);
  free(errors.reserve);
  memset(&errors, 0, sizeof errors);
}

void error_start_thread(void) {
  errors.reserve = malloc(sizeof(gb_error));
  thread_on_exit(end_thread);
}

static void format_into(char *buffer, size_t size, const char *format, va_list arguments) {
  if (vsnprintf(buffer, size, format, arguments) >= (int)size)
    memcpy(buffer + size - sizeof "...", "...", sizeof "...");
}

#define FORMAT_INTO(buffer, size, format)         \
  do {                                            \
    va_list arguments;                            \
    va_start(arguments, format);                  \
    format_into(buffer, size, format, arguments); \
    va_end(arguments);                            \
  } while (0)

static gb_error *error_new(const char *file, int line, gb_status kind) {
  gb_error *error = malloc(sizeof *error);
  if (!error) {
    error = errors.reserve;
    errors.reserve = NULL;
  }
  if (!error) return NULL;
  *error = (gb_error){.kind = kind, .level = settings.call_stack_level, .count = 1};
  error->caller = capture_stack(this_thread.call);
  /* Every __FILE__ starts with the same way from the build folder to the sources. */
  error->check_file = file + (sizeof __FILE__ - sizeof "callstack/error.c");
  error->check_line = line;
  return error;
}

/* A handler's own failures are recorded but not reported, or it could call itself for ever. */
static void deliver(gb_error *error) {
  if (!error || error->delivered) return;
  error->delivered = true;
  bool listed = false;
  for (int i = 0; i < error->site_count; i++) listed |= error->sites[i].stack == error->caller;
  if (!listed && error->level > 0 && !error->is_warning)
    error_add_site(error, "call", NULL, error->caller, "The failing call is");
  if (errors.handling) return;

  /* The record is out of the thread's hands meanwhile, so that such a failure cannot free it. */
  __typeof__(errors) before = errors;
  Call *call = this_thread.call;
  errors.handling = true;
  errors.pending = false;
  errors.last = NULL;
  this_thread.call = NULL;
  report_deliver(error);
  this_thread.call = call;
  error_free(errors.last);
  before.reserve = errors.reserve;
  errors = before;
}

void error_deliver(void) { deliver(errors.last); }

/* Takes the thread's error, for use as the cause of the next. */
static gb_error *take_last(void) {
  gb_error *taken = errors.last;
  errors.last = NULL;
  gb_error *deepest = taken;
  for (int i = 1; deepest && i < MAX_CAUSES - 1; i++) deepest = deepest->cause;
  if (deepest && deepest->cause && deepest->cause->cause) { /* keep the root, drop a middle link */
    gb_error *middle = deepest->cause;
    deepest->cause = middle->cause;
    middle->cause = NULL;
    error_free(middle);
  }
  return taken;
}

static gb_error *begin_error(const char *file, int line, gb_status kind, gb_error *cause) {
  deliver(errors.last);
  error_free(errors.last);
  gb_error *error = error_new(file, line, kind);
  if (error) {
    error->cause = cause;
  } else if (cause) {
    error = cause;
  } else {
    error = &no_memory;
    if (!errors.handling) report_deliver(error);
  }
  errors.last = error;
  errors.raised++;
  errors.cleared = false;
  errors.pending = true;
  this_thread.call->failed = true;
  thread_on_exit(end_thread);
  return error;
}

gb_error *error_raise(const char *file, int line, gb_status kind, bool name_the_call,
                      const char *format, ...) {
  if (this_thread.call->failed) return &no_memory; /* which swallows whatever is added to it */
  gb_error *error = begin_error(file, line, kind, NULL);
  if (!writable(error)) return error;
  int used = name_the_call ? sprintf(error->message, "%s(): ", this_thread.call->name) : 0;
  FORMAT_INTO(error->message + used, MESSAGE_SIZE - used, format);
  return error;
}

void error_null_argument(const char *what) {
  if (errors.pending) return;
  error_set_hint(
      REJECT(GB_ERR_ARGUMENT, "%s is NULL.", what),
      "NULL only ever comes from a call that failed; GB_NONE stands for an absent tensor.");
}

gb_error *error_of_this_call(void) {
  return this_thread.call->failed && writable(errors.last) ? errors.last : NULL;
}

gb_status error_status(void) {
  errors.pending = false;
  return errors.last->kind;
}

void error_add_site(gb_error *error, const char *role, const char *op, StackId stack,
                    const char *format, ...) {
  if (!writable(error) || error->site_count == MAX_SITES || (!op && !stack)) return;
  Site *site = &error->sites[error->site_count++];
  site->role = role;
  site->stack = stack;
  snprintf(site->op, sizeof site->op, "%s", op ? op : stack_get(stack)->op);
  FORMAT_INTO(site->text, NOTE_SIZE, format);
}

void error_set_reason(gb_error *error, const char *format, ...) {
  if (writable(error)) FORMAT_INTO(error->reason, MESSAGE_SIZE, format);
}

void error_set_hint(gb_error *error, const char *format, ...) {
  if (writable(error)) FORMAT_INTO(error->hint, NOTE_SIZE, format);
}

/* The inner error knows best which line to fix, so its first two sites lead. */
static void inherit_sites(gb_error *error) {
  const gb_error *cause = error->cause;
  if (!cause) return;
  error->site_count = MIN(cause->site_count, 2);
  memcpy(error->sites, cause->sites, (size_t)error->site_count * sizeof(Site));
  bool listed = error->site_count > 0 && error->sites[0].stack == cause->caller;
  if (!listed && error->level > 0)
    error_add_site(error, "cause", NULL, cause->caller, "The inner failure was");
}

__attribute__((noinline)) void callback_begin(CallbackGuard *guard) {
  guard->errors_before = errors.raised;
  this_thread.call->callback = __builtin_dwarf_cfa();
}

bool callback_end(const CallbackGuard *guard, bool succeeded, const char *what) {
  this_thread.call->callback = NULL;
  bool raised = errors.raised != guard->errors_before && !errors.cleared;
  if (succeeded) {
    if (raised) deliver(errors.last);
    return true;
  }
  gb_error *cause = raised ? take_last() : NULL;
  gb_error *error = begin_error(__FILE__, __LINE__, GB_ERR_CALLBACK, cause);
  if (!writable(error) || error == cause) return false;
  snprintf(error->message, MESSAGE_SIZE, "%s failed: %.480s", what,
           cause ? cause->message : "it gave no reason.");
  if (!cause) error_set_hint(error, "a callback can say why it failed with gb_fail().");
  inherit_sites(error);
  return false;
}

gb_error *warning_new(const char *file, int line, gb_status kind, const char *format, ...) {
  gb_error *warning = error_new(file, line, kind);
  if (!warning) return NULL;
  warning->is_warning = true;
  FORMAT_INTO(warning->message, MESSAGE_SIZE, format);
  return warning;
}

void warning_deliver(gb_error *warning) {
  deliver(warning);
  error_free(warning);
}

/* The arguments may point into the error that this one replaces, so they are formatted first. */
static gb_status user_failure(const char *message) {
  bool wraps = errors.last && !errors.cleared && (errors.pending || !errors.last->delivered);
  gb_error *cause = wraps ? take_last() : NULL;
  gb_error *error = begin_error(__FILE__, __LINE__, GB_ERR_CALLBACK, cause);
  if (writable(error) && error != cause) {
    snprintf(error->message, MESSAGE_SIZE, "%s", message);
    inherit_sites(error);
  }
  return error_status();
}

#define DEFINE_FAIL(site)                                   \
  ENTER("fail", site);                                      \
  char message[MESSAGE_SIZE] = "no reason was given.";      \
  if (format) FORMAT_INTO(message, sizeof message, format); \
  return user_failure(message)

__attribute__((noinline)) gb_status gb_fail_at(const gb_site *site, const char *format, ...) {
  DEFINE_FAIL(site);
}

__attribute__((noinline)) gb_status(gb_fail)(const char *format, ...) { DEFINE_FAIL(NULL); }

const gb_error *gb_last_error(void) { return errors.cleared ? NULL : errors.last; }

void gb_clear_error(void) {
  deliver(errors.last);
  errors.cleared = true;
  errors.pending = false;
}
