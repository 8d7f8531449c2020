#include "callstack/crash.h"

#include "callstack/error.h"
#include "callstack/intern.h"
#include "callstack/thread.h"
#include "callstack/traceback_text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { SIGNAL_STACK_BYTES = 64 << 10 };

static struct {
  int number;
  const char *name;
  struct sigaction previous;
} signals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"}, {SIGFPE, "SIGFPE"}, {SIGABRT, "SIGABRT"}};

static _Atomic bool installed;

typedef struct {
  UT_hash_handle hh;
  struct {
    StackId forward;
    char node[NAME_SIZE];
  } key;
  const char *text;
} Prepared;

static Prepared *prepared; /* under LOCK_REPORT */

static void on_signal(int number, siginfo_t *info, void *context);

static bool is_ours(int number) {
  struct sigaction action;
  return sigaction(number, NULL, &action) == 0 && action.sa_sigaction == on_signal;
}

static void uninstall(void) {
  for (int i = 0; i < COUNT_OF(signals); i++)
    if (is_ours(signals[i].number)) sigaction(signals[i].number, &signals[i].previous, NULL);
  installed = false;
}

static void say(const char *text) {
  for (size_t left = strlen(text); left > 0;) {
    ssize_t written = write(STDERR_FILENO, text, left);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return;
    text += written;
    left -= (size_t)written;
  }
}

/* A fault happens again when this returns, so the earlier handler sees it just as it was. */
static void on_signal(int number, siginfo_t *info, void *context) {
  (void)context;
  int saved_errno = errno;
  const char *text = this_thread.running.crash_text;
  this_thread.running.crash_text = NULL;
  for (int i = 0; i < COUNT_OF(signals); i++) {
    if (signals[i].number != number) continue;
    if (text) {
      say("gradblame: ");
      say(signals[i].name);
      say(text);
    }
    sigaction(number, &signals[i].previous, NULL); /* even if a later handler passed it here */
  }
  uninstall();
  if (info->si_code <= 0) raise(number);
  errno = saved_errno;
}

static void install(void) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (int i = 0; i < COUNT_OF(signals); i++)
    if (!is_ours(signals[i].number)) sigaction(signals[i].number, &action, &signals[i].previous);
  installed = true;
}

static THREAD_LOCAL void *signal_stack;

static void free_signal_stack(void) {
  stack_t now;
  if (sigaltstack(NULL, &now) == 0 && now.ss_sp == signal_stack)
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  free(signal_stack);
  signal_stack = NULL;
}

/* Runaway recursion leaves the handler no room on the thread's own stack. */
static void provide_signal_stack(void) {
  static THREAD_LOCAL bool provided;
  stack_t now;
  if (provided) return;
  provided = true;
  if (sigaltstack(NULL, &now) != 0 || !(now.ss_flags & SS_DISABLE)) return;
  if (!(signal_stack = malloc(SIGNAL_STACK_BYTES))) return;
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
  thread_on_exit(free_signal_stack);
}

static const char *render(const char *node, StackId forward) {
  char *text = NULL;
  size_t size;
  Page page = {open_memstream(&text, &size)};
  if (!page.out) return NULL;
  fputs(" in the user's code that a backward pass ran for this node.\n\n", page.out);
  write_node(&page, node, forward);
  write_notes(&page);
  const char *kept = fclose(page.out) == 0 && text ? intern_text(text) : NULL;
  free(text);
  return kept;
}

/* Gives the text that is kept under the key, which is `wanted`'s if there was none. */
static const char *keep(const Prepared *wanted) {
  Prepared *entry;
  lock(LOCK_REPORT);
  if (!installed) install();
  HASH_FIND(hh, prepared, &wanted->key, sizeof wanted->key, entry);
  const char *text = entry ? entry->text : wanted->text;
  if (!entry && text && (entry = malloc(sizeof *entry))) {
    *entry = *wanted;
    HASH_ADD(hh, prepared, key, sizeof entry->key, entry);
    if (!entry->hh.tbl) free(entry);
  }
  unlock(LOCK_REPORT);
  return text;
}

const char *crash_prepare(const char *node, StackId forward) {
  provide_signal_stack();
  Prepared wanted = {.key.forward = forward};
  snprintf(wanted.key.node, sizeof wanted.key.node, "%s", node);
  const char *text = keep(&wanted);
  if (text) return text;
  wanted.text = render(node, forward);
  return keep(&wanted);
}

static gb_status set_crash_handler(bool on) {
  settings.crash_handler = on;
  lock(LOCK_REPORT);
  if (!on && installed) uninstall();
  unlock(LOCK_REPORT);
  return GB_OK;
}
PUBLIC(gb_status, set_crash_handler, TAKES(bool on), set_crash_handler(on))
