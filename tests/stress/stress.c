#include "stress.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Generous: it only turns a hang into a failure. */
enum { STACK_BYTES = 512 << 10, CHILD_SECONDS = 120 };

void violated(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: not true: %s\n%s\n", file, line, condition,
          gb_error_text(gb_last_error()));
  _exit(1);
}

typedef struct {
  Job job;
  void *context;
} Start;

static void *run_job(void *argument) {
  Start start = *(Start *)argument;
  free(argument);
  start.job(start.context);
  return NULL;
}

pthread_t start_thread(Job job, void *context) {
  Start *start = malloc(sizeof *start);
  REQUIRE(start);
  *start = (Start){job, context};
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
  REQUIRE(pthread_create(&thread, &attributes, run_job, start) == 0);
  pthread_attr_destroy(&attributes);
  return thread;
}

void in_thread(Job job, void *context) { pthread_join(start_thread(job, context), NULL); }

void in_clean_thread(Job job, void *context) {
  size_t before = gb_memory_held();
  in_thread(job, context);
  REQUIRE(gb_memory_held() == before);
}

bool in_child(Job job, void *context) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    alarm(CHILD_SECONDS);
    job(context);
    exit(0);
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

gb_status last_kind(void) { return gb_error_kind(gb_last_error()); }

gb_status root_kind(void) {
  const gb_error *error = gb_last_error();
  while (gb_error_cause(error)) error = gb_error_cause(error);
  return gb_error_kind(error);
}

bool report_has(const char *text) { return strstr(gb_error_text(gb_last_error()), text); }

bool is_json(const char *text) {
  json_t *value = json_loads(text, 0, NULL);
  json_decref(value);
  return value != NULL;
}

gb_tensor *pass_gradient_on(gb_tensor *grad, void *user) {
  (void)user;
  return grad;
}

static gb_tensor *square_forward(gb_context *context, gb_list inputs) {
  gb_tensor *x = inputs.count ? inputs.items[0] : GB_NONE;
  return gb_save(context, x) == GB_OK ? gb_mul(x, x) : NULL;
}

static gb_status square_backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  input_grads[0] = gb_mul(gb_add(grad, grad), gb_saved(context, 0));
  return GB_OK;
}

const gb_function square_function = {"square", square_forward, square_backward};
