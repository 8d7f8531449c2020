/* Reads the IDX files that MNIST and Fashion-MNIST come in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { IDX_MAX_RANK = 3 };

typedef struct {
  int64_t dim[IDX_MAX_RANK];
  uint8_t *bytes; /* for free() */
} Idx;

/* Reads FOLDER/NAME or FOLDER/NAME.gz, which must hold bytes in `rank` dimensions, 1 GiB at most.
 * On failure it says why on stderr. */
bool idx_read(const char *folder, const char *name, int rank, Idx *idx);
