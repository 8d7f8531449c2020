/* Users' names and paths may hold any bytes. These keep them inert where they are shown. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Writes control characters and bytes that are not UTF-8 as \xNN. */
void write_for_terminal(FILE *out, const char *text);

/* A copy, for free(), in which only the bytes that are not UTF-8 have become \xNN. */
char *valid_utf8_copy(const char *text);
