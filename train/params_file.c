#include "train/params_file.h"

#include "autograd/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool check_path(const char *path) {
  if (path && *path) return true;
  return FAIL(GB_ERR_ARGUMENT, "the path is %s.", path ? "empty" : "NULL");
}

gb_params *read_file(const char *path, ReadMode mode) {
  if (!check_path(path)) return NULL;
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would wait for a writer */
  if (fd < 0) return FAIL(GB_ERR_FILE, "could not open \"%.300s\": %s.", path, strerror(errno));
  gb_params *set = safetensors_read(fd, path, mode);
  close(fd);
  return set;
}

PUBLIC(gb_params *, params_load, TAKES(const char *path), read_file(path, AS_WEIGHTS))
PUBLIC_STATUS(params_save, TAKES(gb_params *params, const char *path),
              check_params(params) && check_path(path) && safetensors_write(params, path))

Tensor *claim(gb_params *file, const char *name, gb_dtype dtype, const gb_shape *shape,
              bool may_convert) {
  Member *member = params_require(file, name);
  if (!member) return NULL;
  member->claimed = true;
  Tensor *x = member->tensor;
  bool type_fits = x->dtype == dtype || (may_convert && is_float(x->dtype) && is_float(dtype));
  if (type_fits && same_shape(&x->shape, shape)) return x;
  return FAIL(type_fits ? GB_ERR_SHAPE : GB_ERR_DTYPE,
              "\"%.120s\" is %s %s in \"%.200s\", but %s %s here.", name, dtype_name(x->dtype),
              SHAPE_TEXT(x->shape), file->name, dtype_name(dtype), SHAPE_TEXT(*shape));
}

bool prepare_values(const gb_params *params, gb_params *file, gb_load_options options) {
  FOR_MEMBERS (member, params) {
    const Tensor *x = member->tensor;
    if (options.allow_missing && !params_find(file, member->name)) continue;
    if (!claim(file, member->name, x->dtype, &x->shape, true)) {
      gb_error *error = error_of_this_call();
      if (error) blame_operand(error, x, "tensor to load into");
      return false;
    }
    if (!storage_prepare_write(x->storage) || !trace_preserve(x)) return false;
  }
  FOR_MEMBERS (member, file) {
    if (member->claimed || is_reserved(member->name) || options.allow_extra) continue;
    params_require(params, member->name);
    error_set_reason(error_of_this_call(), "\"%.300s\" holds a tensor of that name.", file->name);
    error_set_hint(error_of_this_call(), "gb_params_load_into_with() can leave it out.");
    return false;
  }
  return true;
}

void commit_values(const gb_params *params, const gb_params *file) {
  FOR_MEMBERS (member, params) {
    const Member *source = params_find(file, member->name);
    if (!source) continue;
    Storage *storage = member->tensor->storage;
    copy_into(member->tensor, source->tensor);
    storage_note_write(storage, 0);
    counted_release(storage->trace);
    storage->trace = NULL;
    record_loaded(member->tensor);
  }
}

static bool load_into(const gb_params *params, const char *path, gb_load_options options) {
  FREED_AT_EXIT gb_params *file = check_params(params) ? read_file(path, AS_STORED) : NULL;
  if (!file || !prepare_values(params, file, options)) return false;
  commit_values(params, file);
  return true;
}
PUBLIC_STATUS(params_load_into, TAKES(gb_params *params, const char *path),
              load_into(params, path, (gb_load_options){0}))
PUBLIC_STATUS(params_load_into_with,
              TAKES(gb_params *params, const char *path, gb_load_options options),
              load_into(params, path, options))
