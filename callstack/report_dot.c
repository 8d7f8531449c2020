#include "callstack/drawing.h"
#include "callstack/symbols.h"
#include "callstack/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WRAP_AFTER = 56 };

/* Inside a quoted string, Graphviz gives a meaning to quotes, backslashes and ampersands. */
static void write_text(FILE *out, const char *text) {
  char *inert = NULL;
  size_t size = 0;
  FILE *buffer = open_memstream(&inert, &size);
  if (!buffer) return;
  write_for_terminal(buffer, text);
  fclose(buffer);
  for (size_t i = 0, column = 0; inert && i < size; i++, column++) {
    if (inert[i] == ' ' && column > WRAP_AFTER) {
      fputs("\\n", out);
      column = 0;
    } else if (inert[i] == '&') {
      fputs("&amp;", out);
    } else {
      if (inert[i] == '"' || inert[i] == '\\') fputc('\\', out);
      fputc(inert[i], out);
    }
  }
  free(inert);
}

static void write_place(FILE *out, StackId stack) {
  const Frame *frame = innermost_frame(stack);
  if (!frame || !frame->file) return;
  const char *slash = strrchr(frame->file, '/');
  fputs("\\n", out);
  write_text(out, slash ? slash + 1 : frame->file);
  fprintf(out, ":%d", frame->line);
}

static void write_box(FILE *out, const Box *box, int id) {
  fprintf(out, "  n%d [label=\"", id);
  if (box->is_rest) {
    fprintf(out, "%" PRId64 " more nodes\", style=dashed];\n", box->count);
    return;
  }
  write_text(out, box->name);
  if (box->count > 1) fprintf(out, " (%" PRId64 " nodes)", box->count);
  fprintf(out, "\\n%s", box->shape);
  write_place(out, box->stack);
  const char *colour = box->is_cause       ? "#f4a6a0"
                       : box->is_failure   ? "#ffd89a"
                       : box->is_parameter ? "#d6e8f7"
                                           : "white";
  fprintf(out, "\", fillcolor=\"%s\"%s];\n", colour,
          box->is_parameter ? ", style=\"filled,rounded\"" : "");
}

static void write_notes(FILE *out, const Drawing *drawing, const gb_error *error) {
  fputs("  failure [shape=note, fillcolor=\"#ffd89a\", label=\"Failure: ", out);
  write_text(out, error->message);
  fputs("\"];\n  cause [shape=note, fillcolor=\"#f4a6a0\", label=\"Cause: ", out);
  write_text(out, *error->reason ? error->reason : error_kind_name(error->kind));
  if (error->site_count) write_place(out, error->sites[0].stack);
  fputs("\"];\n", out);
  fputs(drawing ? "  fontname=Helvetica; fontsize=10;\n"
                  "  label=\"Arrows follow the forward pass; gradients run against them.\\n"
                  "Red ones join the cause to the failure.\";\n"
                : "  cause -> failure;\n",
        out);
  for (int i = 0; drawing && i < drawing->box_count; i++) {
    if (drawing->boxes[i].is_cause)
      fprintf(out, "  cause -> n%d [style=dotted, arrowhead=none];\n", i);
    if (drawing->boxes[i].is_failure)
      fprintf(out, "  failure -> n%d [style=dotted, arrowhead=none];\n", i);
  }
}

void write_dot(FILE *out, const Drawing *drawing, const gb_error *error) {
  fputs("digraph gradblame {\n  ranksep=0.3;\n"
        "  node [shape=box, style=filled, fontname=Helvetica, fontsize=10];\n"
        "  edge [color=gray50];\n",
        out);
  for (int i = 0; drawing && i < drawing->box_count; i++) {
    write_box(out, &drawing->boxes[i], i);
    for (int j = 0; j < drawing->box_count; j++)
      if (drawing->arrows[i][j])
        fprintf(out, "  n%d -> n%d%s;\n", i, j,
                drawing->arrows[i][j] == MARKED_ARROW ? " [color=\"#c0392b\", penwidth=2.5]" : "");
  }
  if (error) write_notes(out, drawing, error);
  fputs("}\n", out);
}

const char *gb_error_dot(const gb_error *error) {
  if (error && !error->dot && error->check_file) {
    size_t size;
    FILE *out = open_memstream(&((gb_error *)error)->dot, &size);
    if (out) {
      write_dot(out, error->drawing, error);
      fclose(out);
    }
  }
  return error && error->dot ? error->dot : "digraph gradblame {}\n";
}
