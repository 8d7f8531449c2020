/* The safetensors format: a 64-bit length, that many bytes of JSON which give each tensor's type,
 * shape and byte range, and then the data with no gaps. All numbers are little-endian. */
#pragma once

#include "train/params.h"

enum { LENGTH_BYTES = 8, MAX_HEADER_MIB = 16, MAX_HEADER_BYTES = MAX_HEADER_MIB << 20 };

typedef struct {
  const char *name;
  size_t size;
  gb_dtype dtype; /* that it is read as */
  /* NULL if the bytes are right as they are. False if a value does not fit. */
  bool (*widen)(int64_t count, void *out, const void *stored);
} StoredType;

const StoredType *stored_type_named(const char *name); /* or NULL */
const StoredType *stored_type_of(gb_dtype dtype);

typedef enum {
  AS_STORED, /* everything, as plain tensors */
  AS_WEIGHTS /* floats as parameters, and nothing that is reserved */
} ReadMode;

/* The whole header is checked against the file's size before any tensor is allocated. `path` only
 * names the file. */
gb_params *safetensors_read(int fd, const char *path, ReadMode mode);

bool safetensors_write(const gb_params *params, const char *path);

/* Records x's values as having come from a file. */
void record_loaded(Tensor *x);
