/* The text of a frame's line. */
#pragma once

#include "callstack/symbols.h"

/* The line without its line ending, for free(). NULL if the file is missing, or was changed after
 * the frame's module was built. */
char *source_line(const Frame *frame);
