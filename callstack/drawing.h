/* The part of an error record that shows the graph. It outlives the nodes. */
#pragma once

#include "callstack/error.h"

#include <stdio.h>

enum { MAX_BOXES = 120 };

typedef struct {
  char name[NAME_SIZE], shape[NAME_SIZE];
  StackId stack;
  int64_t count; /* of the nodes that it stands for */
  bool is_parameter, is_cause, is_failure;
  bool is_rest; /* all that did not fit */
} Box;

typedef enum { NO_ARROW, PLAIN_ARROW, MARKED_ARROW } Arrow;

typedef struct Drawing {
  int box_count;
  Box boxes[MAX_BOXES];
  uint8_t arrows[MAX_BOXES][MAX_BOXES]; /* from an input to its consumer */
} Drawing;

/* As Graphviz source. Either of the two may be NULL. */
void write_dot(FILE *out, const Drawing *drawing, const gb_error *error);
