#include "callstack/thread.h"

#include <pthread.h>

enum { MAX_CLEAN_UPS = 8 }; /* one per module that has thread-local memory */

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
