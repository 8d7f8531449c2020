/* Names the running node when the user's code dies of a signal. */
#pragma once

#include "callstack/stack.h"

/* Puts the handler in place for this thread, and gives the text for it to print, which lives as
 * long as the process. NULL if memory ran out. */
const char *crash_prepare(const char *node, StackId forward);
