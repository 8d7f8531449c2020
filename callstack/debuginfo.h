/* What a module's ELF file says about an address. */
#pragma once

#include "callstack/symbols.h"

enum { MAX_INLINED = 32 };

/* Fills in one frame per function at `address`, inlined ones included, outermost first. Returns how
 * many, which is 0 only if memory ran out; whatever the file does not say stays unknown. */
int debuginfo_frames(Address address, Frame *frames);
