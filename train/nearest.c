#include "train/nearest.h"

#include "callstack/base.h"

#include <limits.h>
#include <string.h>

enum { COMPARED_BYTES = 128 }; /* from the first that differs */

/* Levenshtein's, or `limit` as soon as it cannot be less. */
static int edit_distance(const char *a, const char *b, int limit) {
  while (*a && *a == *b) a++, b++;
  int rows = (int)strnlen(a, COMPARED_BYTES), columns = (int)strnlen(b, COMPARED_BYTES);
  int row[COMPARED_BYTES + 1] = {0};
  for (int j = 0; j <= columns; j++) row[j] = j;
  for (int i = 0; i < rows; i++) {
    int diagonal = row[0]++, least = row[0];
    for (int j = 1; j <= columns; j++) {
      int replaced = diagonal + (a[i] != b[j - 1]);
      diagonal = row[j];
      row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
      least = MIN(least, row[j]);
    }
    if (least >= limit) return limit;
  }
  return row[columns];
}

static bool ends_in_part(const char *name, const char *part) {
  size_t length = strlen(name), part_length = strlen(part);
  return length > part_length && name[length - part_length - 1] == '.' &&
         strcmp(name + length - part_length, part) == 0;
}

void nearest_offer(Nearest *nearest, const char *name) {
  int limit = nearest->best ? nearest->distance : INT_MAX;
  /* A wrapper's prefix, such as "module." or "transformer.", counts as no edit. */
  bool prefixed = ends_in_part(name, nearest->wanted) || ends_in_part(nearest->wanted, name);
  int distance = prefixed ? 0 : edit_distance(nearest->wanted, name, limit);
  if (distance < limit) *nearest = (Nearest){nearest->wanted, name, distance};
}
