#include "idx.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { UNSIGNED_BYTES = 0x08, MAX_BYTES = 1 << 30 };

static bool read_word(gzFile file, uint32_t *word) {
  uint8_t bytes[4];
  if (gzread(file, bytes, sizeof bytes) != sizeof bytes) return false;
  *word = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  return true;
}

/* What is wrong with the file, or NULL. */
static const char *read_contents(gzFile file, int rank, Idx *idx) {
  uint32_t word;
  if (!read_word(file, &word)) return "it is empty or cut short";
  if (word >> 8 != UNSIGNED_BYTES) return "it is not an IDX file of bytes";
  if ((word & 0xff) != (uint32_t)rank)
    return "it has the wrong number of dimensions; are images and labels swapped?";
  int64_t size = 1;
  for (int d = 0; d < rank; d++) {
    if (!read_word(file, &word)) return "it is cut short";
    size *= idx->dim[d] = word;
    if (size > MAX_BYTES) return "its header claims more than the limit of 1 GiB";
  }
  if (size == 0) return "it holds no data";
  if (!(idx->bytes = malloc((size_t)size))) return "there is not enough memory for it";
  if (gzread(file, idx->bytes, (unsigned)size) != size) return "it is cut short";
  return gzgetc(file) == -1 ? NULL : "it is longer than its header says";
}

bool idx_read(const char *folder, const char *name, int rank, Idx *idx) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  gzFile file = gzopen(path, "rb");
  if (!file && errno == ENOENT) {
    snprintf(path, sizeof path, "%s/%s.gz", folder, name);
    file = gzopen(path, "rb");
  }
  if (!file) {
    fprintf(stderr, "Cannot open %s/%s[.gz]: %s.\n", folder, name, strerror(errno));
    return false;
  }

  const char *problem = read_contents(file, rank, idx);
  int status;
  const char *zlib_problem = gzerror(file, &status); /* starts with the path */
  if (status != Z_OK)
    fprintf(stderr, "Cannot read %s.\n", zlib_problem);
  else if (problem)
    fprintf(stderr, "Cannot read %s: %s.\n", path, problem);
  gzclose(file);
  return status == Z_OK && !problem;
}
