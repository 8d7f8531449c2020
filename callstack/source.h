/* The text behind a frame: a file on disk, or one that a host registered. */
#pragma once

#include "callstack/symbols.h"

/* One version of a file that a host has named. It lives as long as the process. */
typedef struct Source Source;

/* The present version. NULL if memory ran out. */
Source *source_named(const char *name);
const char *source_name(const Source *source);

typedef enum { SOURCE_CURRENT, SOURCE_MISSING, SOURCE_CHANGED } SourceState;

/* If the frame's source is current, gives its line without the line ending, for free(). */
SourceState source_line(const Frame *frame, char **text);

/* If the frame's source was registered, a file that holds it, written on first use; else NULL. */
const char *source_on_disk(const Frame *frame);
