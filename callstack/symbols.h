/* From addresses to functions, files and lines. This runs only when a report is made. */
#pragma once

#include "callstack/stack.h"

typedef struct {
  const char *function; /* NULL if unknown */
  const char *file;     /* as the compiler or the host gave it; NULL if unknown */
  const char *path;     /* where to read `file` */
  int line, column;     /* 0 if unknown */
  Address address;
  bool hidden; /* inside the library or a host, or above main */
  bool has_debug_info;
  int64_t built;            /* when the module was; 0 if its file is gone or replaced */
  const char *must_contain; /* if `path` is a guess: a word that the right line has */
  struct Source *source;    /* of a host's frame */
} Frame;

typedef struct {
  bool truncated; /* outer frames are missing */
  int count;
  Frame frames[]; /* outermost first */
} Traceback;

/* Lives as long as the process. NULL if the stack is unknown or memory ran out. */
const Traceback *traceback_of(StackId stack);

/* The innermost frame of the user's own code, or NULL. */
const Frame *innermost_frame(StackId stack);

/* The same, as far as that can be told with no memory. False if it cannot. */
bool recorded_frame(StackId stack, Frame *frame);
