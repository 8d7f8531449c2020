/* Tracebacks for interpreters and generated code, labels, and the crash handler. gradblame.h
 * includes this. */
#include "gradblame.h"

#ifndef GRADBLAME_HOST_H
#define GRADBLAME_HOST_H

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Labels ----
 * A report shows the labels that were open on the thread at each call, as "block 3 / attention".
 * Each distinct path is kept until the process ends, so leave step numbers out of them. */

/* A path has at most 1,023 bytes. A push that fails opens nothing. */
GB_EXPORT gb_status gb_label_push(const char *format, ...) __attribute__((format(printf, 1, 2)));
GB_EXPORT gb_status gb_label_push_at(const gb_site *site, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
GB_EXPORT gb_status gb_label_pop(void);

/* As a statement, GB_LABEL_GUARD("block %d", i); labels the rest of the enclosing block. */
#define GB_LABEL_GUARD(...) GB_GUARD(gb_status, gb_label_guard_end, gb_label_push(__VA_ARGS__))

/* ---- Hosts ---- */

typedef struct {
  /* Fills in up to `capacity` of this thread's frames, innermost first, and returns how many it
   * has. They take the place of the C frames; with 0, those stay. It is asked at level 3 only, by
   * each call that records its stack, and may call nothing here but gb_register_source(). The
   * strings must last until it is next asked on this thread, or that call returns. */
  size_t (*frames)(gb_site *frames, size_t capacity, void *user);
  void *user;
  /* Set this if the host itself calls through an FFI. A call by one of the header's macros is then
   * from the user's own C code, and the frames of its library are shown below the host's. */
  bool keep_c_callers;
} gb_host;
/* For all threads. The struct is copied; NULL removes the host. */
GB_API(gb_status, gb_set_host, const gb_host *host);

/* Gives the text of a file that exists only in memory; both strings are copied. Tracebacks quote
 * it, and the first report of an error that shows it writes it to a private file in $TMPDIR. If a
 * name is registered again, the host frames that were recorded before keep the earlier text. */
GB_API(gb_status, gb_register_source, const char *name, const char *text);

/* ---- Crashes ---- */

/* GRADBLAME_CRASH_HANDLER, off by default. If a hook, custom backward or recomputation dies of
 * SIGSEGV, SIGBUS, SIGFPE or SIGABRT, the running node's name and Forward Traceback go to standard
 * error. The signal then goes to the handler that was there before, or ends the process. */
GB_API(gb_status, gb_set_crash_handler, bool on);

static inline void gb_label_guard_end(const gb_status *pushed) {
  if (*pushed == GB_OK) gb_label_pop();
}

#define gb_label_push(...) gb_label_push_at(GB_HERE, __VA_ARGS__)
#define gb_register_source(...) gb_register_source_at(GB_HERE, __VA_ARGS__)
#define gb_set_crash_handler(...) gb_set_crash_handler_at(GB_HERE, __VA_ARGS__)
#define gb_set_host(...) gb_set_host_at(GB_HERE, __VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif
