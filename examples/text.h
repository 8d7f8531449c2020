/* A text file as a sequence of numbered characters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t length, vocabulary_size;
  int32_t *ids;        /* places in the vocabulary */
  int64_t *vocabulary; /* the code points that occur, in order */
} Text;

/* Reads up to 256 MiB of UTF-8, without its byte order mark and with each line ending as "\n". On
 * failure it says why on stderr. Either way the text is for text_free(). */
bool text_read(const char *path, Text *text);
void text_free(Text *text);

/* Control characters, other than newline and tab, are printed as U+FFFD. */
void text_print_character(const Text *text, int64_t id);
