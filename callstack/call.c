#include "callstack/call.h"

#include "callstack/error.h"

THREAD_LOCAL ThisThread this_thread;

void thread_start(void) {
  static _Atomic uint32_t started;
  this_thread.id = ++started;
  error_start_thread();
  settings_load();
}

/* Inside a callback the report waits: the outer call may yet wrap this error in its own. */
void call_report_failure(const Call *call) {
  if (!call->outer) error_deliver();
}
