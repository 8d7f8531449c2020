/* What the test programs share. They use the library as a user would. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gradblame.h>
#include <math.h>
#include <string.h>

/* Each test starts in a new scope, with the default settings and a fixed seed. Reports are counted
 * and not printed. */
int test_set_up(void **state);
int test_tear_down(void **state);
#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_setup_teardown(name, test_set_up, test_tear_down)
#define RUN_CASES(...)                                \
  int main(void) {                                    \
    const struct CMUnitTest cases[] = {__VA_ARGS__};  \
    return cmocka_run_group_tests(cases, NULL, NULL); \
  }

extern _Atomic int reports_seen;

#define COUNT(type, ...) (int64_t)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define FLOATS(...) gb_from_f32((float[]){__VA_ARGS__}, GB_SHAPE(COUNT(float, __VA_ARGS__)))
#define DOUBLES(...) gb_from_f64((double[]){__VA_ARGS__}, GB_SHAPE(COUNT(double, __VA_ARGS__)))
#define INTEGERS(...) gb_from_i64((int64_t[]){__VA_ARGS__}, GB_SHAPE(COUNT(int64_t, __VA_ARGS__)))

/* Evaluates `expression`, and stores the line that it is on in `line`. */
#define AT(line, expression) ((line) = __LINE__, (expression))

/* Equal to 1e-5, relative or absolute; NaN equals NaN. */
#define assert_values(x, ...) \
  check_values(x, (double[]){__VA_ARGS__}, COUNT(double, __VA_ARGS__), __FILE__, __LINE__)
#define assert_close(x, y, tolerance) check_close(x, y, tolerance, __FILE__, __LINE__)
#define assert_ok(status) check_error(status, GB_OK, "", __FILE__, __LINE__)

/* The thread's error has this kind, and its report contains the text. */
#define assert_error(kind, text) \
  check_error(gb_error_kind(gb_last_error()), kind, text, __FILE__, __LINE__)
#define assert_report_lacks(text) assert_null(strstr(gb_error_text(gb_last_error()), text))

void check_values(gb_tensor *x, const double *expected, int64_t count, const char *file, int line);
void check_close(gb_tensor *x, gb_tensor *y, double tolerance, const char *file, int line);
void check_error(gb_status kind, gb_status expected, const char *text, const char *file, int line);

/* From the error's JSON: the innermost line of the site of this rank, or 0. */
int site_line(int rank);

/* From its text: the innermost line under a heading such as "In user code:", or 0. */
int line_under(const char *heading);
#define FORWARD_HEADING "Forward Traceback (most recent call last):"
