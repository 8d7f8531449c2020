/* Frames that an interpreter supplies, and the labels that the user opens. */
#pragma once

#include "callstack/source.h"

typedef struct {
  Source *source; /* NULL if the host named no file */
  const char *function;
  int line;
} HostFrame;

typedef struct HostStack {
  bool truncated;
  bool keep_c_callers;
  int depth;
  HostFrame frames[]; /* innermost first */
} HostStack;

typedef struct Label {
  const struct Label *outer;
  char path[];
} Label;

extern const gb_host *_Atomic current_host;

/* Gives the interned frames, or NULL if there are none. False if memory ran out. */
bool host_ask(const HostStack **stack);
