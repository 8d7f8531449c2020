/* Users' names and paths may hold any bytes. These keep them inert where they are shown. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Writes control characters and bytes that are not UTF-8 as \xNN. */
void write_for_terminal(FILE *out, const char *text);

/* White space as wide as that makes the first `bytes` of the text. */
void write_blanks_under(FILE *out, const char *text, size_t bytes);

/* Only on a terminal, and not if NO_COLOR is set. */
bool wants_colour(FILE *out);

/* A copy, for free(), in which only the bytes that are not UTF-8 have become \xNN. */
char *valid_utf8_copy(const char *text);
