/* Runs one workload: alone for a time, as for a profiler, or under the driver's commands. */
#include "about.h"
#include "harness.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USAGE                                                                       \
  "usage: workload chain|tiny|pinn|mlp|lstm|cnn|gpt SECONDS|serve [SIZE=N...]\n"    \
  "The sizes are batch, inputs, width, width2, outputs, length, depth and heads.\n" \
  "GRADBLAME_THREADS and the library's other variables apply."

static Training training;
static Sizes sizes;
static double loss;

static void step(void) {
  loss = training_step(&training);
  if (isnan(loss)) quit("Step %ld of %s failed.", training.steps, training.workload->name);
}

typedef struct {
  FILE *file;
  size_t element_bytes;
} Output;

static gb_status write_elements(const void *data, size_t count, void *user) {
  const Output *out = user;
  if (fwrite(data, out->element_bytes, count, out->file) == count) return GB_OK;
  return gb_fail("Could not write " WEIGHTS_FILE ".");
}

static void write_set(FILE *file, gb_params *set) {
  for (int64_t i = 0; i < gb_params_count(set); i++) {
    const char *name = gb_params_name(set, i);
    gb_tensor *x = gb_params_get(set, name);
    gb_shape shape = gb_sizes(x);
    bool is_float = gb_dtype_of(x) == GB_F32;
    fprintf(file, "%s %d %d %d", name, is_float, gb_requires_grad(x), shape.rank);
    for (int d = 0; d < shape.rank; d++) fprintf(file, " %ld", shape.dim[d]);
    fputc('\n', file);
    Output out = {file, is_float ? sizeof(float) : sizeof(int64_t)};
    if (gb_read_memory(x, write_elements, &out) != GB_OK) exit(1);
  }
}

/* The answer is the batch, and then what a twin cannot tell from the tensors. */
static void export_weights(void) {
  FILE *file = fopen(WEIGHTS_FILE, "wb");
  if (!file) quit("Could not create " WEIGHTS_FILE ": %m.");
  write_set(file, training.params);
  write_set(file, training.data);
  if (fclose(file) != 0) quit("Could not write " WEIGHTS_FILE ": %m.");
  printf("%ld %ld %ld %.17g", sizes.batch, sizes.length, sizes.heads, LEARNING_RATE);
}

static double norm_of_parameters(gb_list params) {
  GB_SCOPE_GUARD;
  GB_NO_GRAD_GUARD;
  double norm = 0;
  for (size_t i = 0; i < params.count; i++) norm = hypot(norm, gb_item(gb_norm(params.items[i])));
  return norm;
}

static void report_step(void) {
  step();
  gb_list params = gb_params_list(training.params);
  printf("%.9g %.9g %.9g", loss, gb_clip_grad_norm(params, INFINITY), norm_of_parameters(params));
}

static void set_diagnostics(void) {
  if (gb_set_call_stack_level((int)read_number()) != GB_OK) exit(1);
  gb_set_check_nan_inf(read_number() != 0);
}

static void time_steps(void) { printf("%.6g", median_seconds(step, read_number(), 1)); }

static const Workload *workload_named(const char *name) {
  for (int i = 0; i < WORKLOAD_COUNT; i++)
    if (strcmp(workloads[i]->name, name) == 0) return workloads[i];
  quit("There is no workload \"%s\".\n" USAGE, name);
}

static void set_size(const char *assignment) {
  const struct {
    const char *prefix;
    int64_t *size;
  } known[] = {{"batch=", &sizes.batch},   {"inputs=", &sizes.inputs},   {"width=", &sizes.width},
               {"width2=", &sizes.width2}, {"outputs=", &sizes.outputs}, {"length=", &sizes.length},
               {"depth=", &sizes.depth},   {"heads=", &sizes.heads}};
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
    size_t length = strlen(known[i].prefix);
    if (strncmp(assignment, known[i].prefix, length) != 0) continue;
    char *end;
    *known[i].size = strtol(assignment + length, &end, 10);
    if (!*end && *known[i].size > 0 && *known[i].size <= INT32_MAX) return;
  }
  quit("\"%s\" does not set a size to a number from 1 to 2^31 - 1.\n" USAGE, assignment);
}

static void run_alone(const char *duration) {
  char *end;
  double seconds = strtod(duration, &end);
  if (*end || !(seconds > 0)) quit("\"%s\" is not a number of seconds.\n" USAGE, duration);
  double median = median_seconds(step, seconds, 1);
  printf("%s: %.1f microseconds a step, %ld steps, last loss %.4g; ", training.workload->name,
         median * 1e6, training.steps, loss);
  about();
  putchar('\n');
}

int main(int argc, char **argv) {
  if (argc < 3) quit(USAGE);
  const Workload *workload = workload_named(argv[1]);
  sizes = workload->sizes;
  for (int i = 3; i < argc; i++) set_size(argv[i]);
  if (!training_start(&training, workload, sizes)) quit("Could not build %s.", workload->name);
  const Command commands[] = {{"about", about},
                              {"export", export_weights},
                              {"step", report_step},
                              {"diagnostics", set_diagnostics},
                              {"time", time_steps}};
  if (strcmp(argv[2], "serve") == 0)
    serve(commands, sizeof commands / sizeof *commands);
  else
    run_alone(argv[2]);
  training_free(&training);
}
