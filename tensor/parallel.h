/* One team of threads for kernels and matrix products alike. */
#pragma once

#include "callstack/base.h"

/* Work, in units of one cheap operation on one element, below which a second thread does not pay.
 */
enum { PARALLEL_GRAIN = 16384 };

/* Handles items `begin` up to `end` as part number `part`, and returns a bound on what it wrote
 * (see storage.h). It may run on a worker, so it must not allocate or raise errors. */
typedef double (*Task)(const void *context, int part, int64_t begin, int64_t end);

int thread_count(void);

/* How many parts parallel_for() makes. It depends only on these and on thread_count(), so results
 * repeat bit for bit. */
int parallel_parts(int64_t items, int64_t work_per_item);

/* Runs the task over all items and returns the largest of its bounds. */
double parallel_for(int64_t items, int64_t work_per_item, Task task, const void *context);
