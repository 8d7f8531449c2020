#include "callstack/json_text.h"

#include <stdlib.h>

/* json_dumps() can drop a key without saying so when its buffer cannot grow. */
char *json_text(const json_t *json, size_t flags) {
  size_t size = json_dumpb(json, NULL, 0, flags);
  char *text = size ? calloc(size + 1, 1) : NULL;
  if (!text || json_dumpb(json, text, size, flags) == size) return text;
  free(text);
  return NULL;
}
