#include "callstack/report.h"
#include "callstack/source.h"
#include "callstack/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void write_line(FILE *out, const char *lead, const char *text) {
  if (!*text) return;
  fputs(lead, out);
  write_for_terminal(out, text);
  fputc('\n', out);
}

static void write_address(FILE *out, Address address) {
  write_for_terminal(out, address.module ? address.module->path : "unknown");
  fprintf(out, "+0x%" PRIxPTR, address.offset);
}

static void write_source(FILE *out, const Frame *frame, bool with_caret) {
  char *text = source_line(frame);
  if (!text) return;
  int indent = (int)strspn(text, " \t");
  write_line(out, "      ", text + indent);
  if (with_caret && frame->column > indent && frame->column <= (int)strlen(text))
    fprintf(out, "      %*s\n", frame->column - indent, "^");
  free(text);
}

static void write_frame(FILE *out, const Frame *frame, bool innermost) {
  if (frame->file) {
    fputs("    File \"", out);
    write_for_terminal(out, frame->file);
    fprintf(out, "\", line %d", frame->line);
  } else {
    fputs("    ", out);
    write_address(out, frame->address);
  }
  write_line(out, ", in ", frame->function ? frame->function : "an unknown function");
  write_source(out, frame, innermost);
}

static void write_stack(FILE *out, const char *heading, StackId stack) {
  fprintf(out, "  %s\n", heading);
  const Traceback *traceback = traceback_of(stack);
  if (!traceback) {
    fputs("    unknown\n", out);
    return;
  }
  if (stack_get(stack)->truncated)
    fprintf(out, "    [frames beyond the innermost %d were not recorded]\n", MAX_STACK_DEPTH);
  for (int i = 0; i < traceback->count; i++)
    if (!traceback->frames[i].hidden || settings.verbose)
      write_frame(out, &traceback->frames[i], i == traceback->count - 1);
}

static void write_site(FILE *out, const Site *site) {
  const Frame *frame = innermost_frame(site->stack);
  fputs("  ", out);
  write_for_terminal(out, site->text);
  fputs(" at ", out);
  if (frame->file) {
    write_for_terminal(out, frame->file);
    fprintf(out, ":%d", frame->line);
  } else {
    write_address(out, frame->address);
  }
  fputs(".\n", out);
}

/* A site is left out if its line is unknown, or is the end of a stack that is shown in full. */
static bool adds_a_line(const gb_error *error, const Site *site) {
  bool repeats_a_stack = strcmp(site->role, "call") == 0 || strcmp(site->role, "node") == 0;
  return error->level > 0 && !repeats_a_stack && innermost_frame(site->stack);
}

static void write_node(FILE *out, const gb_error *error) {
  fputc('\n', out);
  if (error->level == FULL_STACK_LEVEL && error->forward)
    write_stack(out, "Forward Traceback (most recent call last):", error->forward);
  fputs("  [GradNode < ", out);
  write_for_terminal(out, error->node);
  fputs(" > error]\n", out);
  if (error->level < FULL_STACK_LEVEL || !error->forward)
    fputs("  To see the line that made this node, make it at GRADBLAME_CALL_STACK_LEVEL=3.\n", out);
}

static void write_record(FILE *out, const gb_error *error, const char *lead) {
  fprintf(out, "%s%s%s", lead, error_kind_name(error->kind),
          error->is_warning ? "Warning" : "Error");
  write_line(out, ": ", *error->message ? error->message : "no reason was given.");
  write_line(out, "Cause: ", error->reason);
  if (*error->node) write_node(out, error);

  bool first = true;
  for (int i = 0; i < error->site_count; i++) {
    if (!adds_a_line(error, &error->sites[i])) continue;
    if (first) fputc('\n', out);
    first = false;
    write_site(out, &error->sites[i]);
  }
  if (error->level >= 1 && !error->is_warning) {
    fputc('\n', out);
    write_stack(out, "In user code:", error->caller);
  }
  if (error->level >= 2 && !error->is_warning)
    fprintf(out, "  Raised by the check at gradblame/%s:%d.\n", error->check_file,
            error->check_line);
  write_line(out, "Hint: ", error->hint);
}

void report_write_text(FILE *out, const gb_error *error) {
  write_record(out, error, "gradblame: ");
  for (const gb_error *cause = error->cause; cause; cause = cause->cause)
    write_record(out, cause, "\nCaused by ");
  if (error->count > 1) fprintf(out, "This has now happened %" PRIu64 " times.\n", error->count);
}
