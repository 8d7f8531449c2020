/* One immortal copy of each distinct string or record, shared by all threads. */
#pragma once

#include "callstack/base.h"

/* The same bytes always give the same id. 0 means that memory ran out. */
uint32_t intern(const void *bytes, size_t size);

/* The bytes behind an id, aligned for any record; NULL for 0. */
const void *interned(uint32_t id);

const char *intern_text(const char *text);
