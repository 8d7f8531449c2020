/* From an error record to the user: the handler, the terminal and the report file. */
#pragma once

#include "callstack/error.h"

#include <stdio.h>

/* Counts the error among its repeats, and reports the 1st, 10th, 100th... */
void report_deliver(gb_error *error);

/* Needs no memory to write the summary and the node's name. */
void report_write_text(FILE *out, const gb_error *error);

/* One line, for free(); NULL if memory ran out. */
char *report_json(const gb_error *error);
