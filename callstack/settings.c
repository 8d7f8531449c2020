#include "callstack/settings.h"

#include "callstack/error.h"
#include "callstack/intern.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

Settings settings = {.call_stack_level = FULL_STACK_LEVEL, .check_nan_inf = 1};

typedef struct {
  const char *variable;
  _Atomic int *value;
  int highest;
  const char *allowed;
  const char *words[3]; /* the spellings of 0, 1, 2 where the variable is not a number */
} Choice;

enum { LEVEL, CHECK, VERBOSE, THREADS, ON_ERROR, MEMORY_LIMIT, KERNELS, CRASH };

static Choice choices[] = {
    [LEVEL] = {"GRADBLAME_CALL_STACK_LEVEL", &settings.call_stack_level, FULL_STACK_LEVEL,
               "0, 1, 2 or 3"},
    [CHECK] = {"GRADBLAME_CHECK_NAN_INF", &settings.check_nan_inf, 1, "0 or 1"},
    [VERBOSE] = {"GRADBLAME_VERBOSE", &settings.verbose, 1, "0 or 1"},
    [CRASH] = {"GRADBLAME_CRASH_HANDLER", &settings.crash_handler, 1, "0 or 1"},
    [THREADS] = {"GRADBLAME_THREADS", &settings.threads, MAX_THREADS,
                 "1 to 256, or 0 for one per CPU"},
    [ON_ERROR] = {"GRADBLAME_ON_ERROR",
                  &settings.on_error,
                  GB_ON_ERROR_SILENT,
                  "print, abort or silent",
                  {"print", "abort", "silent"}},
    [MEMORY_LIMIT] = {"GRADBLAME_MEMORY_LIMIT_MB", &settings.memory_limit_mb, INT32_MAX,
                      "a whole number of MiB, or 0 for no limit"},
    [KERNELS] = {"GRADBLAME_KERNELS",
                 &settings.kernel_tier,
                 GB_KERNELS_BASELINE,
                 "baseline, avx2 or avx512, and one that this CPU runs",
                 {"baseline", "avx2", "avx512"}},
};

gb_kernel_tier best_kernel_tier(void) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return GB_KERNELS_BASELINE;
  bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? GB_KERNELS_AVX512 : GB_KERNELS_AVX2;
}

static bool choose(const Choice *choice, long value) {
  if (value < 0 || value > choice->highest) return false;
  *choice->value = (int)value;
  return true;
}

static long parse(const Choice *choice, const char *text) {
  if (choice->words[0]) {
    for (int i = 0; i < COUNT_OF(choice->words); i++)
      if (strcmp(text, choice->words[i]) == 0) return i;
    return -1;
  }
  char *end;
  long value = strtol(text, &end, 10);
  return end != text && *end == '\0' ? value : -1;
}

static const char *_Atomic bad_values[COUNT_OF(choices)];

static void read_environment(void) {
  settings.kernel_tier = choices[KERNELS].highest = best_kernel_tier();
  for (int i = 0; i < COUNT_OF(choices); i++) {
    const char *text = getenv(choices[i].variable);
    if (text && *text && !choose(&choices[i], parse(&choices[i], text))) bad_values[i] = text;
  }
  const char *path = secure_getenv("GRADBLAME_REPORT");
  if (path && *path) settings.report_path = intern_text(path);
}

void settings_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_environment);
  for (int i = 0; i < COUNT_OF(choices); i++) {
    const char *text = atomic_exchange(&bad_values[i], NULL);
    if (text)
      warning_deliver(WARNING(GB_ERR_SETTING, "%s=\"%s\" is ignored: it must be %s.",
                              choices[i].variable, text, choices[i].allowed));
  }
}

static gb_status set(int which, int value) {
  if (choose(&choices[which], value)) return GB_OK;
  FAIL(GB_ERR_SETTING, "%d is not allowed: it must be %s.", value, choices[which].allowed);
  return error_status();
}

static bool set_report_path(const char *path) {
  const char *kept = path ? intern_text(path) : NULL;
  if (path && !kept) return FAIL_NO_MEMORY(strlen(path));
  settings.report_path = kept;
  return true;
}

PUBLIC(gb_status, set_call_stack_level, TAKES(int level), set(LEVEL, level))
PUBLIC(gb_status, set_check_nan_inf, TAKES(bool on), set(CHECK, on))
PUBLIC(gb_status, set_verbose, TAKES(bool on), set(VERBOSE, on))
PUBLIC(gb_status, set_threads, TAKES(int count), set(THREADS, count))
PUBLIC(gb_status, set_on_error, TAKES(gb_on_error action), set(ON_ERROR, action))
PUBLIC(gb_status, set_kernel_tier, TAKES(gb_kernel_tier tier), set(KERNELS, tier))
PUBLIC(gb_status, set_report_path, TAKES(const char *path), status_of(set_report_path(path)))

const char *gb_kernel_tier_name(void) {
  ENTER("kernel_tier_name", NULL);
  return choices[KERNELS].words[settings.kernel_tier];
}
