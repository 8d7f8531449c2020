/* Process-wide settings: the environment's values, then whatever the gb_set_ functions say. */
#pragma once

#include "callstack/base.h"

enum { FULL_STACK_LEVEL = 3, MAX_THREADS = 256 };

typedef struct {
  _Atomic int call_stack_level;
  _Atomic int check_nan_inf;
  _Atomic int memory_limit_mb;
  _Atomic int verbose;
  _Atomic int crash_handler;
  _Atomic int threads;     /* 0: one per CPU that the process may use */
  _Atomic int on_error;    /* gb_on_error */
  _Atomic int kernel_tier; /* gb_kernel_tier */
  const char *_Atomic report_path;
} Settings;

extern Settings settings;

/* Reads the environment, the first time only, and warns of each bad value. */
void settings_load(void);

/* The widest kernels that this CPU runs. */
gb_kernel_tier best_kernel_tier(void);
