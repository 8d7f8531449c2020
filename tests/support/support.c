#include "support.h"

#include <jansson.h>
#include <stdlib.h>

_Atomic int reports_seen;
static gb_scope test_scope;

static void count_report(const gb_error *error, void *user) {
  (void)error, (void)user;
  reports_seen++;
}

int test_set_up(void **state) {
  (void)state;
  gb_set_error_handler(count_report, NULL);
  gb_clear_error();
  gb_set_call_stack_level(3);
  gb_set_check_nan_inf(true);
  gb_set_verbose(false);
  gb_set_threads(2);
  gb_set_grad_enabled(true);
  gb_seed(1);
  reports_seen = 0;
  test_scope = gb_scope_open();
  return 0;
}

int test_tear_down(void **state) {
  (void)state;
  gb_scope_close(test_scope);
  return 0;
}

static double *read_all(gb_tensor *x, int64_t count, const char *file, int line) {
  check_error(x ? GB_OK : gb_error_kind(gb_last_error()), GB_OK, "", file, line);
  _assert_int_equal(gb_numel(x), count, file, line);
  double *values = malloc((size_t)(count + 1) * sizeof *values);
  check_error(gb_read_f64(x, values, (size_t)count), GB_OK, "", file, line);
  return values;
}

static bool all_match(const double *actual, const double *expected, int64_t count,
                      double tolerance) {
  for (int64_t i = 0; i < count; i++) {
    double a = actual[i], e = expected[i];
    if (a == e || (isnan(a) && isnan(e))) continue;
    if (isfinite(e) && fabs(a - e) <= tolerance * (1 + fabs(e))) continue;
    print_error("element %lld is %.9g, not %.9g\n", (long long)i, a, e);
    return false;
  }
  return true;
}

void check_values(gb_tensor *x, const double *expected, int64_t count, const char *file, int line) {
  double *actual = read_all(x, count, file, line);
  bool match = all_match(actual, expected, count, 1e-5);
  free(actual);
  if (!match) _fail(file, line);
}

void check_close(gb_tensor *x, gb_tensor *y, double tolerance, const char *file, int line) {
  int64_t count = gb_numel(y);
  double *expected = read_all(y, count, file, line), *actual = read_all(x, count, file, line);
  bool match = all_match(actual, expected, count, tolerance);
  free(actual);
  free(expected);
  if (!match) _fail(file, line);
}

void check_error(gb_status kind, gb_status expected, const char *text, const char *file, int line) {
  const char *report = gb_error_text(gb_last_error());
  if (kind == expected && strstr(report, text)) return;
  print_error("expected %s with \"%s\", but got %s:\n%s", gb_status_name(expected), text,
              gb_status_name(kind), report);
  _fail(file, line);
}

int site_line(int rank) {
  json_t *error = json_loads(gb_error_json(gb_last_error()), 0, NULL);
  json_t *site = json_array_get(json_object_get(error, "sites"), (size_t)rank);
  json_t *frames = json_object_get(site, "frames");
  json_t *innermost = json_array_get(frames, json_array_size(frames) - 1);
  int line = (int)json_integer_value(json_object_get(innermost, "line"));
  json_decref(error);
  return line;
}

int line_under(const char *heading) {
  const char *text = strstr(gb_error_text(gb_last_error()), heading);
  int line = 0;
  while (text && (text = strchr(text, '\n')) && strncmp(++text, "    ", 4) == 0)
    if (strncmp(text, "    File \"", strlen("    File \"")) == 0)
      line = (int)strtol(strstr(text, "\", line ") + strlen("\", line "), NULL, 10);
  return line;
}
