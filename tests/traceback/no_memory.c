/* Memory runs out while a first report is made, with anything from no bytes left to enough. */
#include "support.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *memory);

static _Atomic long bytes_left = LONG_MAX / 2;
static _Atomic bool refused;

static bool granted(size_t size) {
  if ((long)size > bytes_left) {
    refused = true;
    errno = ENOMEM;
    return false;
  }
  bytes_left -= (long)size;
  return true;
}

void *malloc(size_t size) { return granted(size) ? __libc_malloc(size) : NULL; }
void *calloc(size_t nmemb, size_t size) {
  return granted(nmemb * size) ? __libc_calloc(nmemb, size) : NULL;
}
void *realloc(void *ptr, size_t size) { return granted(size) ? __libc_realloc(ptr, size) : NULL; }

void free(void *ptr) {
  bytes_left += (long)malloc_usable_size(ptr);
  __libc_free(ptr);
}

/* The library reports this pass with its own printer once this hook has taken the memory away. */
static gb_tensor *starve(gb_tensor *grad, void *budget) {
  (void)grad;
  gb_fail("the hook gave up.");
  bytes_left = *(long *)budget;
  return NULL;
}

TEST(the_summary_the_node_and_its_line_come_out) {
  int line;
  long budget = 0;
  gb_tensor *y = AT(line, gb_exp(gb_param("w", FLOATS(1))));
  gb_hook(y, starve, &budget);
  gb_set_error_handler(NULL, NULL);
  for (bool had_enough = false; !had_enough; budget += 64 + budget / 8) {
    FILE *output = tmpfile();
    fflush(stdout);
    if (fork() == 0) {
      signal(SIGSEGV, SIG_DFL);
      dup2(fileno(output), STDERR_FILENO);
      gb_backward(y);
      _exit(refused ? 11 : 10);
    }
    int status;
    wait(&status);
    char report[4096] = "", place[64];
    assert_true(pread(fileno(output), report, sizeof report - 1, 0) >= 0);
    fclose(output);
    snprintf(place, sizeof place, "no_memory.c\", line %d, in ", line);
    if (!WIFEXITED(status) || WEXITSTATUS(status) < 10 || !strstr(report, "the hook gave up.") ||
        !strstr(report, "[GradNode < ExpGradNode > error]") || !strstr(report, place))
      fail_msg("status %d with %ld bytes:\n%s", status, budget, report);
    had_enough = WEXITSTATUS(status) == 10;
  }
  assert_true(budget > 10000);
}

RUN_CASES(CASE(the_summary_the_node_and_its_line_come_out))
