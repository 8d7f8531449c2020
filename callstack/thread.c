#include "callstack/thread.h"

#include <pthread.h>
#include <signal.h>

enum { MAX_CLEAN_UPS = 12 }; /* one per module that has thread-local memory */

static pthread_mutex_t locks[LOCK_COUNT] = {[0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};
static pthread_key_t exit_key;
static THREAD_LOCAL void (*clean_ups[MAX_CLEAN_UPS])(void);
static THREAD_LOCAL int clean_up_count;

void lock(Lock which) { pthread_mutex_lock(&locks[which]); }
void unlock(Lock which) { pthread_mutex_unlock(&locks[which]); }

static void lock_all(void) {
  for (int i = 0; i < LOCK_COUNT; i++) lock(i);
}

static void unlock_all(void) {
  for (int i = 0; i < LOCK_COUNT; i++) unlock(i);
}

static void run_clean_ups(void *unused) {
  (void)unused;
  while (clean_up_count > 0) clean_ups[--clean_up_count]();
}

static void start_process(void) {
  pthread_key_create(&exit_key, run_clean_ups);
  pthread_atfork(lock_all, unlock_all, unlock_all);
}

void thread_on_exit(void (*clean_up)(void)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_process);
  for (int i = 0; i < clean_up_count; i++)
    if (clean_ups[i] == clean_up) return;
  clean_ups[clean_up_count++] = clean_up;
  pthread_setspecific(exit_key, clean_ups);
}

static bool has_stack_left(size_t bytes) {
  static THREAD_LOCAL void *low;
  static THREAD_LOCAL size_t size;
  pthread_attr_t attributes;
  if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
  }
  size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)low;
  return left >= bytes && left <= size; /* a coroutine's stack lies elsewhere */
}

void run_with_stack(size_t bytes, void *(*task)(void *), void *argument) {
  pthread_attr_t attributes;
  if (has_stack_left(bytes)) {
    task(argument);
  } else if (pthread_attr_init(&attributes) == 0) {
    sigset_t all;
    sigfillset(&all);
    pthread_t thread;
    if (pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
        pthread_attr_setstacksize(&attributes, 4 * bytes) == 0 && /* TLS takes its share */
        pthread_create(&thread, &attributes, task, argument) == 0)
      pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
  }
}
