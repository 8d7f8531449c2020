#include "text.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MAX_BYTES = 256 << 20, CODE_POINTS = 0x110000, BYTE_ORDER_MARK = 0xfeff };

/* These return what went wrong, or NULL. */

static const char *read_bytes(const char *path, char *bytes, size_t *size) {
  FILE *in = fopen(path, "r");
  if (!in) return strerror(errno);
  *size = fread(bytes, 1, MAX_BYTES + 1, in);
  const char *problem = ferror(in) ? strerror(errno) : NULL;
  fclose(in);
  return *size > MAX_BYTES ? "it is past the limit of 256 MiB" : problem;
}

/* Fills `ids` with code points. */
static const char *decode(const char *bytes, size_t size, Text *text) {
  static char problem[200];
  if (!setlocale(LC_CTYPE, "C.UTF-8")) return "this system lacks the C.UTF-8 locale";
  if (!(text->ids = calloc(size + 1, sizeof *text->ids))) return strerror(errno);
  long line = 1;
  wchar_t c = 0, previous = 0;
  for (size_t at = 0, used; at < size; at += used, previous = c) {
    used = mbrtowc(&c, bytes + at, size - at, &(mbstate_t){0});
    if (used == 0 || used > size - at || c >= CODE_POINTS) {
      snprintf(problem, sizeof problem,
               "line %ld has the byte 0x%02x, so it is not UTF-8 text. Save it as UTF-8, or "
               "convert it with iconv",
               line, (unsigned char)bytes[at]);
      return problem;
    }
    if (c == BYTE_ORDER_MARK || (c == '\n' && previous == '\r')) continue;
    text->ids[text->length] = c == '\r' ? '\n' : c;
    line += text->ids[text->length++] == '\n';
  }
  return text->length ? NULL : "it is empty";
}

/* Turns the code points into places in the vocabulary. */
static const char *number_characters(Text *text) {
  static int32_t id_of[CODE_POINTS];
  if (!(text->vocabulary = malloc(CODE_POINTS * sizeof *text->vocabulary))) return strerror(errno);
  memset(id_of, -1, sizeof id_of);
  for (int64_t i = 0; i < text->length; i++) id_of[text->ids[i]] = 0;
  for (int32_t c = 0; c < CODE_POINTS; c++) {
    if (id_of[c] < 0) continue;
    id_of[c] = (int32_t)text->vocabulary_size;
    text->vocabulary[text->vocabulary_size++] = c;
  }
  for (int64_t i = 0; i < text->length; i++) text->ids[i] = id_of[text->ids[i]];
  return NULL;
}

bool text_read(const char *path, Text *text) {
  *text = (Text){0};
  size_t size = 0;
  char *bytes = malloc(MAX_BYTES + 1); /* only the pages that are used cost memory */
  const char *problem = bytes ? read_bytes(path, bytes, &size) : "there is not enough memory";
  if (!problem) problem = decode(bytes, size, text);
  if (!problem) problem = number_characters(text);
  if (problem) fprintf(stderr, "Cannot read %s: %s.\n", path, problem);
  free(bytes);
  return !problem;
}

void text_free(Text *text) {
  free(text->ids);
  free(text->vocabulary);
}

void text_print_character(const Text *text, int64_t id) {
  wint_t c = (wint_t)text->vocabulary[id];
  bool is_control = (c < ' ' && c != '\n' && c != '\t') || (c >= 0x7f && c < 0xa0);
  printf("%lc", is_control ? 0xfffd : c);
}
