/* The library's process-wide locks, and clean-up at the end of a thread. */
#pragma once

#include "callstack/base.h"

/* A thread that holds one of these may take only a later one. All are safe across fork(). */
typedef enum { LOCK_GRAPH, LOCK_HANDLES, LOCK_REPORT, LOCK_MODULES, LOCK_INTERN, LOCK_COUNT } Lock;

void lock(Lock which);
void unlock(Lock which);

/* Runs `clean_up` when this thread ends, latest first. A module calls this whenever it sets up its
 * thread-local state, which another module's clean-up may make it do again. */
void thread_on_exit(void (*clean_up)(void));

/* Runs the task here if that much stack is left, or else waits for a thread that does. If there can
 * be none, it is not run. */
void run_with_stack(size_t bytes, void *(*task)(void *), void *argument);
