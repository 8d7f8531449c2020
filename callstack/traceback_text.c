#include "callstack/traceback_text.h"

#include "callstack/settings.h"
#include "callstack/source.h"
#include "callstack/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_QUOTED_BYTES = 200, MAX_CYCLE = 16, FEWEST_FOLDED = 3 };

void set_style(const Page *page, Style style) {
  static const char *const codes[] = {[PLAIN] = "0",  [ALARM] = "1;31", [CAUTION] = "1;33",
                                      [STRONG] = "1", [PLACE] = "36",   [FAINT] = "2"};
  if (page->colour) fprintf(page->out, "\033[%sm", codes[style]);
}

static void write_styled(const Page *page, Style style, const char *text) {
  set_style(page, style);
  write_for_terminal(page->out, text);
  set_style(page, PLAIN);
}

void write_line(const Page *page, Style style, const char *lead, const char *text) {
  if (!text || !*text) return;
  fputs(lead, page->out);
  write_styled(page, style, text);
  fputc('\n', page->out);
}

bool is_shown(const Page *page, StackId stack) {
  for (int i = 0; i < page->shown_count; i++)
    if (page->shown[i] == stack) return true;
  return false;
}

void mark_shown(Page *page, StackId stack) {
  if (page->shown_count < MAX_SHOWN) page->shown[page->shown_count++] = stack;
}

static void write_file(const Page *page, const Frame *frame) {
  const char *written = page->may_write_source ? source_on_disk(frame) : NULL;
  write_styled(page, PLACE, written ? written : frame->file);
}

static void write_address(Page *page, const Frame *frame) {
  const Module *module = frame->address.module;
  write_styled(page, PLACE, module ? module->path : "unknown");
  if (frame->address.offset) fprintf(page->out, "+0x%" PRIxPTR, frame->address.offset);
  page->lacks_debug_info |= frame->built && !frame->has_debug_info && !frame->hidden;
}

static void write_source(Page *page, const Frame *frame, bool with_caret) {
  char *line;
  SourceState state = source_line(frame, &line);
  if (state == SOURCE_CHANGED) page->changed_file = frame->file;
  if (state == SOURCE_MISSING && frame->path && !frame->hidden) page->missing_file = frame->file;
  if (!line) return;
  size_t indent = strspn(line, " \t"), shown = strlen(line + indent);
  char *text = line + indent;
  if (shown > MAX_QUOTED_BYTES) {
    shown = MAX_QUOTED_BYTES - strlen("...");
    while (shown > 0 && (text[shown] & 0xc0) == 0x80) shown--; /* not inside a character */
    memcpy(text + shown, "...", sizeof "...");
  }
  write_line(page, with_caret ? STRONG : PLAIN, "      ", text);
  size_t before = (size_t)frame->column - 1 - indent;
  if (with_caret && before < shown) {
    fputs("      ", page->out);
    write_blanks_under(page->out, text, before);
    write_line(page, ALARM, "", "^");
  }
  free(line);
}

static void write_frame(Page *page, const Frame *frame, bool innermost) {
  if (frame->file) {
    fputs("    File \"", page->out);
    write_file(page, frame);
    fputc('"', page->out);
    if (frame->line) fprintf(page->out, ", line %d", frame->line);
  } else {
    fputs("    ", page->out);
    write_address(page, frame);
  }
  bool named = frame->function && *frame->function;
  write_line(page, PLAIN, ", in ", named ? frame->function : "an unknown function");
  if (frame->file && frame->line) write_source(page, frame, innermost);
}

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

/* By line where there is one, since the optimiser unrolls recursion into several addresses. */
static bool same_frame(const Frame *a, const Frame *b) {
  return a->line == b->line && a->hidden == b->hidden && same_text(a->file, b->file) &&
         same_text(a->function, b->function) && (a->file || same_address(a->address, b->address));
}

static bool is_visible(const Frame *frame) { return !frame->hidden || settings.verbose; }

/* The length of the shortest run at `frames` that is worth folding, or else 1. */
static int find_cycle(const Frame *frames, int count, int *repeats) {
  for (int length = 1; length <= MAX_CYCLE; length++) {
    int end = length;
    while (end < count && same_frame(&frames[end], &frames[end - length])) end++;
    if ((*repeats = end / length - 1) >= FEWEST_FOLDED) return length;
  }
  *repeats = 0;
  return 1;
}

static void write_frames(Page *page, const Traceback *traceback, const Frame *innermost) {
  if (traceback->truncated)
    fprintf(page->out, "    [frames beyond the innermost %d were not recorded]\n", MAX_STACK_DEPTH);
  const Frame *end = traceback->frames + traceback->count;
  for (const Frame *frame = traceback->frames; frame < end;) {
    int repeats, visible = 0;
    int length = find_cycle(frame, (int)(innermost - frame), &repeats);
    for (int i = 0; i < length; i++) {
      if (is_visible(&frame[i])) write_frame(page, &frame[i], &frame[i] == innermost);
      visible += is_visible(&frame[i]);
    }
    page->hid_frames |= visible < length;
    if (repeats && visible == 1)
      fprintf(page->out, "    [the frame above repeats %d more times]\n", repeats);
    else if (repeats && visible > 1)
      fprintf(page->out, "    [the %d frames above repeat %d more times]\n", visible, repeats);
    frame += (ptrdiff_t)length * (repeats + 1);
  }
}

static const char *label_of(StackId stack) { return stack ? stack_get(stack)->around.label : NULL; }

static bool find_innermost(StackId stack, Frame *frame) {
  const Frame *resolved = innermost_frame(stack);
  if (resolved) *frame = *resolved;
  return resolved || recorded_frame(stack, frame);
}

void write_stack(Page *page, const char *heading, StackId stack) {
  write_line(page, STRONG, "  ", heading);
  const Frame *innermost = innermost_frame(stack);
  Frame recorded;
  if (innermost) {
    write_frames(page, traceback_of(stack), innermost);
  } else if (recorded_frame(stack, &recorded)) {
    fputs("    [there is no memory left to read the outer frames]\n", page->out);
    recorded.path = NULL;
    write_frame(page, &recorded, true);
  } else {
    fputs("    unknown\n", page->out);
  }
  write_line(page, STRONG, "    Label: ", label_of(stack));
  mark_shown(page, stack);
}

/* A loop that takes the n-th derivative gives a run of inducers on one line. */
static void write_inducers(Page *page, StackId stack) {
  Frame frame, next;
  while ((stack = inducer_of(stack)) && !is_shown(page, stack) && find_innermost(stack, &frame)) {
    fprintf(page->out, "  Made while differentiating the node that %s() made at:\n",
            stack_get(stack)->op);
    write_frame(page, &frame, true);
    write_line(page, STRONG, "    Label: ", label_of(stack));
    mark_shown(page, stack);
    int repeats = 0;
    for (; find_innermost(inducer_of(stack), &next) && same_frame(&frame, &next); repeats++)
      stack = inducer_of(stack);
    if (repeats) fprintf(page->out, "    [and so on, for %d more of its nodes]\n", repeats);
  }
}

void write_node_name(const Page *page, const char *node) {
  fputs("  [GradNode < ", page->out);
  write_styled(page, STRONG, node);
  fputs(" > error]\n", page->out);
}

void write_node(Page *page, const char *node, StackId stack) {
  if (stack) write_stack(page, "Forward Traceback (most recent call last):", stack);
  write_node_name(page, node);
  if (!stack)
    fputs("  To see the line that made this node, make it at GRADBLAME_CALL_STACK_LEVEL=3.\n",
          page->out);
  write_inducers(page, stack);
}

static void write_at(Page *page, const Frame *frame, StackId stack) {
  fputs(" at ", page->out);
  if (frame->file) {
    write_file(page, frame);
    if (frame->line) fprintf(page->out, ":%d", frame->line);
  } else {
    write_address(page, frame);
  }
  if (!label_of(stack)) return;
  fputs(" (", page->out);
  write_for_terminal(page->out, label_of(stack));
  fputc(')', page->out);
}

void write_place(Page *page, const char *text, StackId stack) {
  Frame frame;
  if (!find_innermost(stack, &frame)) return;
  fputs("  ", page->out);
  write_for_terminal(page->out, text);
  write_at(page, &frame, stack);
  StackId origin = stack;
  while (inducer_of(origin)) origin = inducer_of(origin);
  if (origin != stack && !is_shown(page, origin) && find_innermost(origin, &frame)) {
    fprintf(page->out, ", while differentiating %s()", stack_get(origin)->op);
    write_at(page, &frame, origin);
  }
  fputs(".\n", page->out);
}

void write_notes(const Page *page) {
  write_line(page, FAINT,
             "  Not quoted, since it or the program has changed: ", page->changed_file);
  write_line(page, FAINT, "  Not quoted, since it was not found: ", page->missing_file);
  if (page->lacks_debug_info)
    write_line(page, FAINT, "  ",
               "Build with -g for every frame's line, or run addr2line -fie MODULE OFFSET.");
  if (page->hid_frames)
    write_line(page, FAINT, "  ", "GRADBLAME_VERBOSE=1 shows the library and start-up frames.");
}
