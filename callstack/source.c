#include "callstack/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_current(const Frame *frame) {
  struct stat source, binary;
  if (!frame->address.module || stat(frame->address.module->path, &binary) != 0) return false;
  if (stat(frame->path, &source) != 0 || !S_ISREG(source.st_mode)) return false;
  if (source.st_mtim.tv_sec != binary.st_mtim.tv_sec)
    return source.st_mtim.tv_sec < binary.st_mtim.tv_sec;
  return source.st_mtim.tv_nsec <= binary.st_mtim.tv_nsec;
}

char *source_line(const Frame *frame) {
  FILE *file = frame->path && is_current(frame) ? fopen(frame->path, "re") : NULL;
  if (!file) return NULL;
  char *text = NULL;
  size_t capacity = 0;
  int line = 0;
  while (line < frame->line && getline(&text, &capacity, file) >= 0) line++;
  fclose(file);
  if (!text || line < frame->line) {
    free(text);
    return NULL;
  }
  text[strcspn(text, "\r\n")] = '\0';
  return text;
}
