/* Loading into an existing set takes two steps: all that can fail, and then the writes. */
#pragma once

#include "train/safetensors.h"

bool check_path(const char *path);
gb_params *read_file(const char *path, ReadMode mode);

/* The file's tensor of that name, marked as claimed. It must have the shape, and the type too
 * unless both are floats and `may_convert`. */
Tensor *claim(gb_params *file, const char *name, gb_dtype dtype, const gb_shape *shape,
              bool may_convert);

bool prepare_values(const gb_params *params, gb_params *file, gb_load_options options);
void commit_values(const gb_params *params, const gb_params *file);
