/* From addresses to functions, files and lines. This runs only when a report is made. */
#pragma once

#include "callstack/stack.h"

typedef struct {
  const char *function; /* NULL if unknown */
  const char *file;     /* as the compiler was given it; NULL if unknown */
  const char *path;     /* where to read `file` */
  int line, column;     /* 0 if unknown */
  Address address;
  bool hidden; /* inside the library, or above main */
} Frame;

typedef struct {
  int count;
  Frame frames[]; /* outermost first */
} Traceback;

/* Lives as long as the process. NULL if the stack is unknown or memory ran out. */
const Traceback *traceback_of(StackId stack);

/* The innermost frame of the user's own code, or NULL. */
const Frame *innermost_frame(StackId stack);
