#include "callstack/json_text.h"
#include "train/atomic_file.h"
#include "train/safetensors.h"

#include <stdlib.h>
#include <string.h>

/* The widest elements come first, so that a reader which maps the file finds all of them aligned.
 */
static const gb_dtype data_order[DTYPE_COUNT] = {GB_F64, GB_I64, GB_F32, GB_BOOL};

static size_t bytes_of(const Tensor *x) { return (size_t)x->numel * dtype_size(x->dtype); }

static json_t *describe(const Tensor *x, size_t begin) {
  json_t *shape = json_array();
  for (int d = 0; d < x->shape.rank; d++) {
    if (json_array_append_new(shape, json_integer(x->shape.dim[d])) == 0) continue;
    json_decref(shape);
    return NULL;
  }
  size_t end = begin + bytes_of(x);
  return json_pack("{s:s, s:o, s:[I,I]}", "dtype", stored_type_of(x->dtype)->name, "shape", shape,
                   "data_offsets", (json_int_t)begin, (json_int_t)end);
}

/* For free(); NULL if memory ran out. */
static char *header_text(const gb_params *params) {
  size_t bytes[DTYPE_COUNT] = {0}, next[DTYPE_COUNT] = {0};
  FOR_MEMBERS (member, params) bytes[member->tensor->dtype] += bytes_of(member->tensor);
  for (int i = 1; i < DTYPE_COUNT; i++)
    next[data_order[i]] = next[data_order[i - 1]] + bytes[data_order[i - 1]];

  json_t *header = json_object();
  bool failed =
      json_object_size(params->metadata) && json_object_set(header, METADATA_KEY, params->metadata);
  FOR_MEMBERS (member, params) {
    const Tensor *x = member->tensor;
    failed = failed || json_object_set_new(header, member->name, describe(x, next[x->dtype]));
    next[x->dtype] += bytes_of(x);
  }
  char *text = failed ? NULL : json_text(header, JSON_COMPACT);
  json_decref(header);
  return text;
}

typedef struct {
  const gb_params *params;
  const char *header;
} Contents;

static bool write_contents(FILE *out, const void *context) {
  const Contents *contents = context;
  int64_t padded = divide_up((int64_t)strlen(contents->header), LENGTH_BYTES) * LENGTH_BYTES;
  if (fwrite(&padded, LENGTH_BYTES, 1, out) != 1 ||
      fprintf(out, "%-*s", (int)padded, contents->header) < 0)
    return false;
  for (int i = 0; i < DTYPE_COUNT; i++) {
    FOR_MEMBERS (member, contents->params) {
      const Tensor *x = member->tensor;
      if (x->dtype == data_order[i] && fwrite(x->data, 1, bytes_of(x), out) != bytes_of(x))
        return false;
    }
  }
  return true;
}

bool safetensors_write(const gb_params *params, const char *path) {
  char *header = header_text(params);
  if (!header) return json_succeeded(-1);
  bool succeeded = false;
  if (strlen(header) > MAX_HEADER_BYTES)
    REJECT(GB_ERR_FORMAT, "the names and metadata of \"%.200s\" are past the limit of %d MiB.",
           params->name, MAX_HEADER_MIB);
  else
    succeeded = replace_file(path, write_contents, &(Contents){params, header});
  free(header);
  return succeeded;
}
