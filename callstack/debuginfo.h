/* What a module's ELF file says about an address. Callers hold LOCK_REPORT. */
#pragma once

#include "callstack/symbols.h"

/* Fills in one frame per function at `address`, inlined ones included, innermost first. Returns how
 * many, which is at least 1; whatever the file does not say stays unknown. */
int debuginfo_frames(Address address, Frame *frames, int capacity);
