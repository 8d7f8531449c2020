/* The cache of stacks against a full unwind, over random paths through awkward frames. */
#include "support.h"

#include "callstack/unwind.h"

#include <alloca.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

typedef struct {
  unsigned seed;
  int left, differences, distinct;
  StackId newest;
} Path;

#define FRAME __attribute__((noinline)) static void
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

FRAME probe(Path *path) {
  ENTER("probe", NULL);
  StackId cached = capture_stack(&call);
  RawStack raw;
  Evidence evidence;
  Plugins plugins;
  unwind_call(&call, &raw, &evidence);
  path->differences += !cached || cached != stack_intern(call.name, NULL, &raw, &plugins);
  path->distinct += cached > path->newest;
  path->newest = MAX(path->newest, cached);
}

typedef void (*Step)(Path *);
static Step next_step(Path *path);

/* Few sizes, so that different paths often end at the same depth, over what others left behind. */
static size_t some_bytes(Path *path) { return 16 * (size_t)(1 + rand_r(&path->seed) % 8); }

#define STEP(name, locals) \
  FRAME name(Path *path) { \
    locals;                \
    next_step(path)(path); \
    KEEP(data);            \
  }
STEP(small, char data[8])
STEP(small_twin, char data[9])
STEP(large, char data[72])
STEP(with_vla, char data[some_bytes(path)])
STEP(with_alloca, char *data = alloca(some_bytes(path)); KEEP(data))
STEP(realigned, _Alignas(64) char data[64])
STEP(realigned_vla, _Alignas(64) char fixed[64]; KEEP(fixed); char data[some_bytes(path)])
STEP(many_registers, char data[8]; __asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15"))
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) /* else rbp is the frame pointer */
STEP(spends_rbp, char data[8]; __asm__ volatile(""
                                                :
                                                :
                                                : "rbx", "r12", "r13", "r14", "r15");
     register long spare __asm__("rbp") = 1; __asm__ volatile(""
                                                              : "+r"(spare)))
#else
#define spends_rbp small
#endif

static _Thread_local Path *interrupted;

static void in_handler(int number) {
  (void)number;
  next_step(interrupted)(interrupted);
  KEEP(interrupted);
}

FRAME through_signal(Path *path) {
  interrupted = path;
  raise(SIGUSR1);
}

static Step next_step(Path *path) {
  static const Step steps[] = {small,     small_twin,    large,          with_vla,  with_alloca,
                               realigned, realigned_vla, many_registers, spends_rbp};
  if (path->left-- == 0) return probe;
  int choice = rand_r(&path->seed);
  return choice % 256 == 0 ? through_signal : steps[choice / 256 % COUNT_OF(steps)];
}

static void *walk_paths(void *argument) {
  Path *path = argument;
  for (int i = 0; i < 15000; i++) {
    path->left = i % 1000 == 0 ? MAX_STACK_DEPTH + 5 : 1 + i % 4;
    next_step(path)(path);
  }
  return NULL;
}

TEST(cached_stacks_equal_a_full_unwind) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_NODEFER}, NULL);
  Path here = {1}, there = {2};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, walk_paths, &there), 0);
  walk_paths(&here);
  pthread_join(thread, NULL);
  assert_int_equal(here.differences + there.differences, 0);
  assert_in_range(here.distinct, 1000, 7000); /* many stacks, and most calls found one again */
}

TEST(memory_does_not_grow_with_steps) {
  gb_tensor *w = gb_param("w", FLOATS(2));
  size_t settled = 0;
  for (int step = 0; step < 2000; step++) {
    if (step == 1000) settled = mallinfo2().uordblks;
    GB_SCOPE_GUARD;
    GB_LABEL_GUARD("block %d", step % 12);
    assert_ok(gb_backward(gb_derivative(gb_sum(gb_tanh(w)), w)));
  }
  assert_int_equal(mallinfo2().uordblks, settled);
}

RUN_CASES(CASE(cached_stacks_equal_a_full_unwind), CASE(memory_does_not_grow_with_steps))
