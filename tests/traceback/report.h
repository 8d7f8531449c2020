/* Questions about the text of this thread's report. */
#pragma once

#include "support.h"

static inline int times_in_report(const char *text) {
  int count = 0;
  for (const char *at = gb_error_text(gb_last_error()); (at = strstr(at, text)); at++) count++;
  return count;
}

#define assert_shows(...)                                 \
  do {                                                    \
    char wanted[512];                                     \
    snprintf(wanted, sizeof wanted, __VA_ARGS__);         \
    assert_error(gb_error_kind(gb_last_error()), wanted); \
  } while (0)

#define assert_in_json(text) assert_non_null(strstr(gb_error_json(gb_last_error()), text))

static inline gb_tensor *zero_param(void) { return gb_param("w", FLOATS(0)); }
