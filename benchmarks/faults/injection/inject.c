/* Plants faults, an equal number of each kind, and prints a line of JSON for each trial: the
 * planted line, and the first report. run.py scores them. Each trial has a process of its own. */
#include "trial.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_KINDS = 64, MAX_HARMLESS_IN_A_ROW = 200, EXIT_HARMLESS = 10 };

static const Fault *kinds[MAX_KINDS];
static unsigned kind_count;
static json_t *first_report;

static void list_kinds(void) {
  const Fault *groups[] = {value_faults, graph_faults, callback_faults};
  for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
    for (const Fault *fault = groups[i]; fault->name; fault++) kinds[kind_count++] = fault;
}

static void keep_first(const gb_error *error, void *user) {
  (void)user;
  if (!first_report) first_report = json_loads(gb_error_json(error), 0, NULL);
}

static json_t *site_json(gb_site site) {
  return site.file ? json_pack("[si]", basename(site.file), site.line) : json_null();
}

static void print_trial(unsigned number, const char *outcome, json_t *details) {
  json_t *line =
      json_pack("{si ss ss so*}", "trial", number, "fault", kinds[number % kind_count]->name,
                "outcome", outcome, "details", details);
  json_dumpf(line, stdout, JSON_ENSURE_ASCII);
  json_decref(line);
  putchar('\n');
  fflush(stdout);
}

static int run_in_this_process(uint64_t seed, unsigned number) {
  trial_draw(kinds[number % kind_count], seed, number);
  Outcome outcome = trial_run();
  bool passed = outcome == TRIAL_RIGHT_GRADIENT || outcome == TRIAL_FINITE_GRADIENT;
  bool harmless = passed && !first_report && trial.fault->may_be_harmless;
  const char *name = outcome == TRIAL_WRONG ? "wrong gradient"
                     : !harmless            ? "harmful"
                     : trial.cured          ? "harmless, right gradient"
                                            : "harmless, finite gradient";
  print_trial(number, name,
              json_pack("{ss si sb so so so?}", "workload", trial.workload->name, "variant",
                        trial.variant, "decoy", trial.decoy_place >= 0, "place",
                        site_json(trial.tapped), "planted", site_json(trial.planted), "report",
                        first_report));
  first_report = NULL;
  return harmless ? EXIT_HARMLESS : EXIT_SUCCESS;
}

static bool turns_out_harmless(uint64_t seed, unsigned number) {
  pid_t child = fork();
  if (child == 0) {
    gb_set_error_handler(keep_first, NULL);
    exit(run_in_this_process(seed, number));
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    perror("inject: cannot run a trial");
    exit(EXIT_FAILURE);
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_HARMLESS) return true;
  if (status != 0) print_trial(number, "crashed", NULL);
  return false;
}

static int run_all(uint64_t seed, unsigned count) {
  unsigned tried[MAX_KINDS] = {0};
  for (unsigned i = 0; i < count; i++) {
    unsigned kind = i % kind_count;
    for (int tries = 1; turns_out_harmless(seed, tried[kind]++ * kind_count + kind); tries++) {
      if (tries < MAX_HARMLESS_IN_A_ROW) continue;
      fprintf(stderr, "inject: \"%s\" was harmless %d times in a row.\n", kinds[kind]->name, tries);
      return EXIT_FAILURE;
    }
  }
  return EXIT_SUCCESS;
}

static bool parse(const char *text, unsigned *number) {
  size_t digits = strspn(text, "0123456789");
  *number = strtoul(text, NULL, 10);
  return digits > 0 && digits < 10 && !text[digits];
}

int main(int argc, char **argv) {
  list_kinds();
  unsigned seed, number;
  if (argc == 4 && parse(argv[2], &seed) && parse(argv[3], &number)) {
    if (strcmp(argv[1], "run") == 0) return run_all(seed, number);
    if (strcmp(argv[1], "show") == 0) {
      trial_draw(kinds[number % kind_count], seed, number);
      Outcome outcome = trial_run();
      printf("Planted in %s: %s, at %s:%d.%s\n", trial.workload->name, trial.fault->name,
             trial.planted.file ? trial.planted.file : "no line", trial.planted.line,
             outcome == TRIAL_FAILED ? "" : " No call failed.");
      return EXIT_SUCCESS;
    }
  }
  fputs("usage: inject run SEED COUNT    plant that many faults\n"
        "       inject show SEED TRIAL   repeat one trial and print its report\n"
        "Each number has at most 9 digits.\n",
        stderr);
  return 2;
}
