#include "tensor/parallel.h"

#include "callstack/settings.h"
#include "tensor/storage.h"

#include <immintrin.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A worker spins for about a millisecond, which bridges the gaps inside a step, and then sleeps. */
enum { SPINS_BEFORE_SLEEP = 1 << 15, SPINS_PER_YIELD = 1 << 9 };
enum { IDLE, OFFERED, TAKEN };

typedef struct {
  Task task;
  const void *context;
  int64_t items;
  int parts;
} Job;

typedef struct {
  _Alignas(64) _Atomic uint32_t state;
  _Atomic bool asleep;
  double bound;
  Job job;
} Seat;

static Seat seats[MAX_THREADS]; /* seat 0 is the caller's, and unused */
static int seats_filled = 1;
static _Atomic bool team_busy;
static THREAD_LOCAL bool in_task;

int thread_count(void) {
  static _Atomic int available;
  int chosen = settings.threads;
  if (chosen) return chosen;
  if (!available) {
    cpu_set_t cpus;
    bool known = sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0;
    available = known ? MIN(CPU_COUNT(&cpus), MAX_THREADS) : 1;
  }
  return available;
}

int parallel_parts(int64_t items, int64_t work_per_item) {
  double worthwhile = (double)items * (double)work_per_item / PARALLEL_GRAIN;
  if (worthwhile < 2 || in_task) return 1;
  int64_t most = MIN(items, thread_count());
  return (int)(worthwhile < (double)most ? worthwhile : (double)most);
}

static double run_part(const Job *job, int part) {
  in_task = true;
  double bound = job->task(job->context, part, job->items * part / job->parts,
                           job->items * (part + 1) / job->parts);
  in_task = false;
  return bound;
}

/* Yielding lets the thread that is being waited for run if the two share a core. */
static void spin(int turn) {
  if (turn % SPINS_PER_YIELD == 0)
    sched_yield();
  else
    _mm_pause();
}

static bool claim(Seat *seat, uint32_t new_state) {
  uint32_t expected = OFFERED;
  return seat->state == OFFERED &&
         atomic_compare_exchange_strong(&seat->state, &expected, new_state);
}

static void *work(void *argument) {
  Seat *seat = argument;
  for (int turn = 1;; turn++) {
    if (claim(seat, TAKEN)) {
      seat->bound = run_part(&seat->job, (int)(seat - seats));
      atomic_store_explicit(&seat->state, IDLE, memory_order_release);
      turn = 0;
    } else if (turn < SPINS_BEFORE_SLEEP) {
      spin(turn);
    } else {
      seat->asleep = true;
      syscall(SYS_futex, &seat->state, FUTEX_WAIT_PRIVATE, IDLE, NULL);
      seat->asleep = false;
      turn = 0;
    }
  }
  return NULL;
}

static void forget_team(void) {
  memset(seats, 0, (size_t)seats_filled * sizeof(Seat));
  seats_filled = 1;
  team_busy = false;
}

static void watch_for_fork(void) { pthread_atfork(NULL, NULL, forget_team); }

/* Workers block all signals, which are the host's business. */
COLD static void hire(int wanted) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_fork);
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t worker;
  while (seats_filled < wanted && pthread_create(&worker, NULL, work, &seats[seats_filled]) == 0) {
    pthread_setname_np(worker, "gradblame");
    pthread_detach(worker);
    seats_filled++;
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static int offer(const Job *job) {
  if (seats_filled < job->parts) hire(job->parts);
  int offered = MIN(seats_filled, job->parts);
  for (Seat *seat = seats + 1; seat < seats + offered; seat++) {
    seat->job = *job;
    seat->state = OFFERED;
    if (seat->asleep) syscall(SYS_futex, &seat->state, FUTEX_WAKE_PRIVATE, 1);
  }
  return offered;
}

/* The caller does any part that no worker has started, so a sleeping or absent worker costs
 * nothing. If another thread has the team, it does them all. */
double parallel_for(int64_t items, int64_t work_per_item, Task task, const void *context) {
  Job job = {task, context, items, parallel_parts(items, work_per_item)};
  if (job.parts <= 1) return task(context, 0, 0, items);

  bool have_team = !atomic_exchange(&team_busy, true);
  int offered = have_team ? offer(&job) : 1;
  double bound = run_part(&job, 0);
  for (int part = 1; part < job.parts; part++) {
    Seat *seat = &seats[part];
    if (part >= offered || claim(seat, IDLE)) {
      bound = bound_max(bound, run_part(&job, part));
      continue;
    }
    for (int turn = 1; seat->state != IDLE; turn++) spin(turn % (1 << 30));
    bound = bound_max(bound, seat->bound);
  }
  if (have_team) atomic_store_explicit(&team_busy, false, memory_order_release);
  return bound;
}
