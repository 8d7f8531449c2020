/* Finds the name that was probably meant. */
#pragma once

/* Starts as {wanted}. */
typedef struct {
  const char *wanted;
  const char *best; /* the first of those offered with the fewest edits, or NULL */
  int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);
