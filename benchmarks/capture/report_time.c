/* The time to make reports from inside the GPT example, which is compiled in here unchanged. */
#include "clock.h"

#include <gradblame.h>
#include <stdlib.h>
#include <string.h>

static void time_report(const char *name, gb_tensor *loss) {
  gb_backward_with(loss, (gb_backward_options){.retain_graph = true});
  double start = nanoseconds();
  const char *text = gb_error_text(gb_last_error());
  double spent = nanoseconds() - start;
  if (!strstr(text, "Forward Traceback")) exit(1);
  printf("| %s | %.2f ms |\n", name, spent / 1e6);
}

static gb_tensor *refuse(gb_tensor *grad, void *user) {
  (void)grad, (void)user;
  return NULL;
}

static gb_tensor *activation; /* from deep in the model */

static gb_status time_reports(gb_tensor *loss) {
  gb_set_on_error(GB_ON_ERROR_SILENT);
  gb_hook(activation, refuse, NULL);
  printf("| Report | Time |\n|---|---|\n");
  time_report("The first", loss);
  time_report("The same again", loss);
  gb_hook(loss, refuse, NULL);
  time_report("A later one, from other lines", loss);
  exit(0);
}

#undef gb_gelu
#undef gb_backward
#define gb_gelu(...) (activation = gb_gelu_at(GB_HERE, __VA_ARGS__))
#define gb_backward(loss) time_reports(loss)
#include "../../examples/gpt.c" // NOLINT(bugprone-suspicious-include)
