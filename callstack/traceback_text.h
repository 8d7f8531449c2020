/* The parts of a report's text that show stacks. None of them needs memory to name a line. */
#pragma once

#include "callstack/symbols.h"

#include <stdio.h>

typedef enum { PLAIN, ALARM, CAUTION, STRONG, PLACE, FAINT } Style;

enum { MAX_SHOWN = 32 };

/* One report as it is being written. */
typedef struct {
  FILE *out;
  bool colour;
  bool may_write_source; /* registered source gets its temporary file */
  int shown_count;
  StackId shown[MAX_SHOWN];
  /* For the notes at the end. */
  bool hid_frames, lacks_debug_info;
  const char *missing_file, *changed_file;
} Page;

void set_style(const Page *page, Style style);

/* Nothing if the text is empty. */
void write_line(const Page *page, Style style, const char *lead, const char *text);

bool is_shown(const Page *page, StackId stack);
void mark_shown(Page *page, StackId stack);

void write_stack(Page *page, const char *heading, StackId stack);

/* The Forward Traceback, if `stack` is known; the node's name; and the calls that induced it. */
void write_node(Page *page, const char *node, StackId stack);
void write_node_name(const Page *page, const char *node);

/* "  TEXT at FILE:LINE." Nothing if the line is unknown. */
void write_place(Page *page, const char *text, StackId stack);

/* What the stacks left out, and how to get it. */
void write_notes(const Page *page);
