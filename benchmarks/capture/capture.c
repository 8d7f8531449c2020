/* Nanoseconds to capture a stack that was seen before: the best of 15 rounds, with the call. */
#include "callstack/call.h"
#include "clock.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

enum { ROUNDS = 15, ROUND_NANOSECONDS = 20000000, BATCH = 1000 };

typedef int (*Capture)(void **addresses, int capacity);

static int depth_captured;

__attribute__((noinline)) static int with_gradblame(void **addresses, int capacity) {
  ENTER("capture", GB_HERE);
  StackId stack = current_stack();
  if (capacity == 0) depth_captured = stack_get(stack)->depth;
  *addresses = (void *)(uintptr_t)stack;
  return 1;
}

__attribute__((noinline)) static double measure(Capture capture) {
  void *addresses[MAX_STACK_DEPTH];
  with_gradblame(addresses, 0);
  double best = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    double start = nanoseconds(), calls = 0, spent;
    do {
      for (int i = 0; i < BATCH; i++) capture(addresses, MAX_STACK_DEPTH);
      calls += BATCH;
    } while ((spent = nanoseconds() - start) < ROUND_NANOSECONDS);
    best = fmin(best, spent / calls);
  }
  return best;
}

__attribute__((noinline)) static double nested(int frames, Capture capture) {
  volatile double result = frames > 1 ? nested(frames - 1, capture) : measure(capture);
  return result;
}

typedef struct {
  int frames;
  Capture capture;
  double result;
} Job;

static void *run_job(void *argument) {
  Job *job = argument;
  job->result = job->frames ? nested(job->frames, job->capture) : measure(job->capture);
  return NULL;
}

/* A new thread's stack is two frames of the C library, run_job() and measure(). */
static double at_depth(int depth, Capture capture) {
  Job job = {depth - 4, capture, NAN};
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_job, &job) == 0) pthread_join(thread, NULL);
  return job.result;
}

int main(void) {
  /* libunwind has a backtrace() of its own, so glibc's is asked for by name. */
  Capture glibc = (Capture)dlsym(dlopen("libc.so.6", RTLD_LAZY), "backtrace");
  Capture captures[] = {with_gradblame, glibc, unw_backtrace};
  printf("| Frames | gradblame | `backtrace()` | libunwind |\n|---|---|---|---|\n");
  for (int depth = 4; depth <= 64; depth *= 4) {
    double times[COUNT_OF(captures)];
    for (int i = 0; i < COUNT_OF(captures); i++) times[i] = at_depth(depth, captures[i]);
    printf("| %d | %.1f ns | %.0f ns | %.0f ns |\n", depth_captured, times[0], times[1], times[2]);
  }
  return 0;
}
