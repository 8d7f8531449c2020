#include "autograd/leaf.h"
#include "autograd/record.h"
#include "train/safetensors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One tensor in the header. */
typedef struct {
  const char *name;
  const StoredType *type;
  gb_shape shape;
  int64_t begin, end; /* bytes from the start of the data */
  size_t position;    /* in the header */
} Stored;

typedef struct {
  int fd;
  const char *path;
  int64_t size, data_start;
  json_t *header;
  VECTOR(Stored) tensors;
} Reader;

#define BAD_FILE(reader, format, ...) \
  FAIL(GB_ERR_FORMAT, "\"%.200s\" " format, (reader)->path, __VA_ARGS__)
#define BAD_TENSOR(reader, stored, format, ...)                                                   \
  FAIL(GB_ERR_FORMAT, "in \"%.200s\", tensor \"%.120s\" " format, (reader)->path, (stored)->name, \
       __VA_ARGS__)

static bool cannot_read(const Reader *reader, const char *why) {
  return FAIL(GB_ERR_FILE, "could not read \"%.300s\": %s.", reader->path, why);
}

static bool read_at(const Reader *reader, int64_t offset, int64_t size, void *out) {
  for (int64_t done = 0; done < size;) {
    ssize_t got = pread(reader->fd, (char *)out + done, (size_t)(size - done), offset + done);
    if (got == 0) return cannot_read(reader, "it shrank while it was being read");
    if (got < 0 && errno != EINTR) return cannot_read(reader, strerror(errno));
    done += MAX(got, 0);
  }
  return true;
}

/* The bytes, in memory that the current scope frees. */
static const char *read_bytes(const Reader *reader, int64_t offset, int64_t size) {
  Tensor *buffer = tensor_new(GB_BOOL, &GB_SHAPE(size));
  return buffer && read_at(reader, offset, size, buffer->data) ? buffer->data : NULL;
}

static bool cut_short(const Reader *reader, uint64_t needed) {
  BAD_FILE(reader, "is cut short: it has %" PRId64 " bytes, but needs at least %" PRIu64 ".",
           reader->size, needed);
  error_set_hint(error_of_this_call(), "a download or a copy may have been interrupted.");
  return false;
}

#define CONVERT_PICKLE "in Python, run safetensors.torch.save_file(torch.load(old), new)."

static bool reject_other_format(const Reader *reader, const char *start) {
  static const struct {
    const char *magic, *what, *hint;
  } formats[] = {
      {"version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`."},
      {"PK\3\4", "a zip archive, as torch.save() writes", CONVERT_PICKLE},
      {"\x80\2", "a Python pickle", CONVERT_PICKLE},
      {"\x80\3", "a Python pickle", CONVERT_PICKLE},
      {"\x80\4", "a Python pickle", CONVERT_PICKLE},
      {"\x80\5", "a Python pickle", CONVERT_PICKLE},
      {"GGUF", "a GGUF file", ""},
      {"\x93NUMPY", "a NumPy array", ""},
      {"\x89HDF", "an HDF5 file", ""},
      {"\x1f\x8b", "gzipped", "unpack it first."},
      {"<", "a web page", "download the raw file, not the page about it."},
      {"{", "JSON", "if it is the index of a sharded model, load each file that it lists."},
  };
  for (int i = 0; i < COUNT_OF(formats); i++) {
    if (strncmp(start, formats[i].magic, strlen(formats[i].magic)) != 0) continue;
    BAD_FILE(reader, "is %s, not a safetensors file.", formats[i].what);
    error_set_hint(error_of_this_call(), "%s", formats[i].hint);
    return false;
  }
  return BAD_FILE(reader, "is not a safetensors file: %s.",
                  "it does not start with a length and a JSON object");
}

typedef struct {
  const char *next, *end;
} Span;

/* When its buffer cannot grow Jansson drops a byte and goes on, and the next number clears errno.
 * Feeding it a byte at a time lets us stop it there. */
static size_t next_byte(void *buffer, size_t capacity, void *context) {
  (void)capacity;
  Span *span = context;
  if (errno == ENOMEM || span->next == span->end) return 0;
  *(char *)buffer = *span->next++;
  return 1;
}

static bool read_header(Reader *reader) {
  struct stat status;
  if (fstat(reader->fd, &status) != 0) return cannot_read(reader, strerror(errno));
  if (S_ISDIR(status.st_mode))
    return cannot_read(reader, "it is a folder; name a .safetensors file");
  if (!S_ISREG(status.st_mode)) return cannot_read(reader, "it is not a regular file");
  reader->size = status.st_size;
  if (reader->size <= LENGTH_BYTES) return cut_short(reader, LENGTH_BYTES + strlen("{}"));

  char start[32] = {0};
  uint64_t length;
  if (!read_at(reader, 0, MIN(reader->size, (int64_t)sizeof start - 1), start)) return false;
  memcpy(&length, start, LENGTH_BYTES);
  if (start[LENGTH_BYTES] != '{' || start[LENGTH_BYTES - 1])
    return reject_other_format(reader, start);
  if (length > MAX_HEADER_BYTES)
    return BAD_FILE(reader, "claims a header of %" PRIu64 " bytes, past the limit of %d MiB.",
                    length, MAX_HEADER_MIB);
  reader->data_start = LENGTH_BYTES + (int64_t)length;
  if (reader->data_start > reader->size) return cut_short(reader, reader->data_start);

  const char *text = read_bytes(reader, LENGTH_BYTES, (int64_t)length);
  if (!text) return false;
  json_error_t problem;
  errno = 0;
  reader->header =
      json_load_callback(next_byte, &(Span){text, text + length}, JSON_REJECT_DUPLICATES, &problem);
  if (reader->header) return true;
  if (errno == ENOMEM) return json_succeeded(-1); /* which Jansson would call bad syntax */
  return BAD_FILE(reader, "has a damaged header: %s, at byte %d.", problem.text,
                  LENGTH_BYTES + problem.position);
}

/* False unless it is an array of up to `capacity` integers, none negative. */
static bool read_sizes(const json_t *array, size_t capacity, int64_t *sizes) {
  if (!json_is_array(array) || json_array_size(array) > capacity) return false;
  for (size_t i = 0; i < json_array_size(array); i++) {
    const json_t *item = json_array_get(array, i);
    if (!json_is_integer(item) || (sizes[i] = json_integer_value(item)) < 0) return false;
  }
  return true;
}

static bool within_element_limit(const gb_shape *shape) {
  double count = 1;
  for (int d = 0; d < shape->rank; d++) count *= (double)MAX(shape->dim[d], 1);
  return count <= (double)MAX_ELEMENTS;
}

static bool describe(const Reader *reader, const json_t *fields, Stored *stored) {
  if (strlen(stored->name) > MAX_MEMBER_NAME_BYTES && !is_reserved(stored->name))
    return BAD_TENSOR(reader, stored, "has a name past the limit of %d bytes.",
                      MAX_MEMBER_NAME_BYTES);
  const char *type = json_string_value(json_object_get(fields, "dtype"));
  if (!type) return BAD_TENSOR(reader, stored, "has no valid \"%s\".", "dtype");
  if (!(stored->type = stored_type_named(type)))
    return BAD_TENSOR(reader, stored, "has the type %.40s, which cannot be loaded.", type);

  const json_t *dims = json_object_get(fields, "shape");
  gb_shape *shape = &stored->shape;
  shape->rank = (int)json_array_size(dims);
  if (shape->rank > MAX_RANK)
    return BAD_TENSOR(reader, stored, "has %d dimensions, past the limit of %d.", shape->rank,
                      MAX_RANK);
  if (!read_sizes(dims, MAX_RANK, shape->dim))
    return BAD_TENSOR(reader, stored, "has no valid \"%s\".", "shape");
  if (!within_element_limit(shape))
    return BAD_TENSOR(reader, stored, "has shape %s, past the limit of 2^46 elements.",
                      SHAPE_TEXT(*shape));

  int64_t range[2] = {0, -1};
  if (!read_sizes(json_object_get(fields, "data_offsets"), 2, range) || range[1] < range[0])
    return BAD_TENSOR(reader, stored, "has no valid \"%s\".", "data_offsets");
  stored->begin = range[0];
  stored->end = range[1];
  int64_t needed = shape_numel(shape) * (int64_t)stored->type->size;
  if (range[1] - range[0] == needed) return true;
  return BAD_TENSOR(reader, stored, "is %s %s, which takes %" PRId64 " bytes, but has %" PRId64 ".",
                    type, SHAPE_TEXT(*shape), needed, range[1] - range[0]);
}

static bool read_metadata(const Reader *reader, json_t *metadata, gb_params *set, ReadMode mode) {
  if (!json_is_object(metadata) && !json_is_null(metadata))
    return BAD_FILE(reader, "has a %s that is not a JSON object.", METADATA_KEY);
  const char *key;
  json_t *value;
  json_object_foreach (metadata, key, value) {
    if (!json_is_string(value))
      return BAD_FILE(reader, "has metadata \"%.120s\" that is not a string.", key);
    if (mode == AS_WEIGHTS && is_reserved(key)) continue;
    if (!json_succeeded(json_object_set(set->metadata, key, value))) return false;
  }
  return true;
}

static bool describe_all(Reader *reader, gb_params *set, ReadMode mode) {
  const char *name;
  json_t *fields;
  json_object_foreach (reader->header, name, fields) {
    Stored stored = {name, .position = reader->tensors.count};
    if (strcmp(name, METADATA_KEY) == 0
            ? !read_metadata(reader, fields, set, mode)
            : !describe(reader, fields, &stored) || !VECTOR_PUSH(reader->tensors, stored))
      return false;
  }
  return true;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_range(const void *first, const void *second) {
  const Stored *a = first, *b = second;
  return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->end, b->end);
}

static int by_position(const void *first, const void *second) {
  const Stored *a = first, *b = second;
  return COMPARE(a->position, b->position);
}

static void sort_tensors(Reader *reader, int (*order)(const void *, const void *)) {
  if (reader->tensors.count)
    qsort(reader->tensors.items, reader->tensors.count, sizeof(Stored), order);
}

/* The tensors must tile the data exactly, which also bounds what a small file can allocate. */
static bool check_ranges(Reader *reader) {
  sort_tensors(reader, by_range);
  int64_t end = 0;
  for (size_t i = 0; i < reader->tensors.count; i++) {
    const Stored *stored = &reader->tensors.items[i];
    if (stored->begin < end)
      return BAD_TENSOR(reader, stored, "overlaps \"%.120s\".", stored[-1].name);
    if (stored->begin > end)
      return BAD_TENSOR(reader, stored, "follows %" PRId64 " bytes that belong to no tensor.",
                        stored->begin - end);
    end = stored->end;
  }
  sort_tensors(reader, by_position);
  int64_t spare = reader->size - reader->data_start - end;
  if (spare < 0) return cut_short(reader, (uint64_t)reader->data_start + (uint64_t)end);
  return spare == 0 || BAD_FILE(reader, "has %" PRId64 " bytes after its last tensor.", spare);
}

void record_loaded(Tensor *x) {
  static const Op load_op = {"load"};
  if (is_float(x->dtype) && x->numel) x->storage->bound = tensor_scan(x);
  record_values(&load_op, x, NULL, 0, NULL);
}

static Tensor *read_tensor(const Reader *reader, const Stored *stored, ReadMode mode) {
  Tensor *x = tensor_new(stored->type->dtype, &stored->shape);
  if (!x) return NULL;
  int64_t offset = reader->data_start + stored->begin, size = stored->end - stored->begin;
  if (stored->type->widen) {
    const char *bytes = read_bytes(reader, offset, size);
    if (!bytes) return NULL;
    if (!stored->type->widen(x->numel, x->data, bytes))
      return BAD_TENSOR(reader, stored, "has a value that is too large for %s.",
                        dtype_name(x->dtype));
  } else if (!read_at(reader, offset, size, x->data)) {
    return NULL;
  }
  record_loaded(x);
  return mode == AS_WEIGHTS && is_float(x->dtype) ? param_new(stored->name, x) : x;
}

static bool read_tensors(const Reader *reader, gb_params *set, ReadMode mode) {
  for (size_t i = 0; i < reader->tensors.count; i++) {
    const Stored *stored = &reader->tensors.items[i];
    if (mode == AS_WEIGHTS && is_reserved(stored->name)) continue;
    if (!IN_SCOPE(params_insert(set, stored->name, read_tensor(reader, stored, mode))))
      return false;
  }
  return true;
}

gb_params *safetensors_read(int fd, const char *path, ReadMode mode) {
  Reader reader = {fd, path};
  gb_params *set = params_new(path);
  bool succeeded = set && IN_SCOPE(read_header(&reader)) && describe_all(&reader, set, mode) &&
                   check_ranges(&reader) && read_tensors(&reader, set, mode);
  json_decref(reader.header);
  VECTOR_FREE(reader.tensors);
  if (!succeeded) params_free(set);
  return succeeded ? set : NULL;
}
