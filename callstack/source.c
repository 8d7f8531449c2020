#include "callstack/source.h"

#include "callstack/error.h"
#include "callstack/intern.h"
#include "callstack/thread.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct Source {
  const char *name;
  const char *_Atomic text; /* NULL unless registered */
  int64_t modified;         /* of the file of that name, when it was first seen */
  const char *written;      /* the temporary file */
  Source *earlier;
};

typedef struct {
  UT_hash_handle hh;
  Source *latest;
} Versions;

static Versions *by_name; /* under LOCK_REPORT, as is `written` */

static bool add_version(Versions *versions, const char *name) {
  Source *source = calloc(1, sizeof *source);
  if (!source || !(source->name = intern_text(name))) {
    free(source);
    return false;
  }
  struct stat file;
  if (stat(name, &file) == 0) source->modified = modified_time(&file);
  source->earlier = versions->latest;
  versions->latest = source;
  return true;
}

static Versions *find_versions(const char *name) {
  Versions *versions;
  HASH_FIND_STR(by_name, name, versions);
  return versions;
}

static Versions *versions_of(const char *name) {
  Versions *versions = find_versions(name);
  if (versions || !(versions = calloc(1, sizeof *versions))) return versions;
  if (add_version(versions, name))
    HASH_ADD_KEYPTR(hh, by_name, versions->latest->name, strlen(name), versions);
  if (versions->hh.tbl) return versions;
  free(versions->latest);
  free(versions);
  return NULL;
}

Source *source_named(const char *name) {
  lock(LOCK_REPORT);
  const Versions *versions = versions_of(name);
  Source *source = versions ? versions->latest : NULL;
  unlock(LOCK_REPORT);
  return source;
}

const char *source_name(const Source *source) { return source ? source->name : NULL; }

static bool register_source(const char *name, const char *text) {
  if (!name || !text) return FAIL(GB_ERR_ARGUMENT, "the %s is NULL.", name ? "text" : "name");
  const char *kept = intern_text(text);
  lock(LOCK_REPORT);
  Versions *versions = kept ? versions_of(name) : NULL;
  bool replaces = versions && versions->latest->text && versions->latest->text != kept;
  bool registered = versions && (!replaces || add_version(versions, name));
  if (registered) versions->latest->text = kept;
  unlock(LOCK_REPORT);
  return registered || FAIL_NO_MEMORY(strlen(text));
}
PUBLIC(gb_status, register_source, TAKES(const char *name, const char *text),
       status_of(register_source(name, text)))

/* A C frame has only the name, which says which text it means only while there is just one. */
static Source *registered_source(const Frame *frame) {
  Source *source = frame->source;
  if (!source && frame->file) {
    lock(LOCK_REPORT);
    const Versions *versions = find_versions(frame->file);
    if (versions && !versions->latest->earlier) source = versions->latest;
    unlock(LOCK_REPORT);
  }
  return source && source->text ? source : NULL;
}

static SourceState state_on_disk(const Frame *frame) {
  struct stat file;
  if (!frame->path || stat(frame->path, &file) != 0 || !S_ISREG(file.st_mode))
    return SOURCE_MISSING;
  int64_t modified = modified_time(&file);
  bool current = frame->source ? modified == frame->source->modified : modified <= frame->built;
  return current ? SOURCE_CURRENT : SOURCE_CHANGED;
}

static char *read_line(FILE *file, int number) {
  char *text = NULL;
  size_t capacity = 0;
  int line = 0;
  while (line < number && getline(&text, &capacity, file) >= 0) line++;
  if (!text || line < number) {
    free(text);
    return NULL;
  }
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  size_t mark = strlen(byte_order_mark);
  if (number == 1 && strncmp(text, byte_order_mark, mark) == 0)
    memmove(text, text + mark, strlen(text + mark) + 1);
  text[strcspn(text, "\r\n")] = '\0';
  return text;
}

SourceState source_line(const Frame *frame, char **text) {
  *text = NULL;
  const Source *source = registered_source(frame);
  SourceState state = source ? SOURCE_CURRENT : state_on_disk(frame);
  if (state != SOURCE_CURRENT) return state;
  FILE *file =
      source ? fmemopen((char *)source->text, strlen(source->text), "r") : fopen(frame->path, "re");
  if (!file) return SOURCE_MISSING;
  *text = read_line(file, frame->line);
  fclose(file);
  if (*text && !source && frame->must_contain && !strstr(*text, frame->must_contain)) {
    free(*text);
    *text = NULL;
  }
  return *text ? SOURCE_CURRENT : SOURCE_MISSING;
}

/* The file's name ends as the source's does, so that an editor knows the language. */
static const char *write_temporary(const Source *source) {
  char ending[64] = "-", path[PATH_MAX];
  size_t length = 1, name_length = strlen(source->name);
  for (const char *c = source->name + name_length - MIN(name_length, sizeof ending - 2); *c; c++)
    if (isascii(*c) && (isalnum(*c) || strchr("._-", *c))) ending[length++] = *c;
  const char *folder = secure_getenv("TMPDIR");
  if (snprintf(path, sizeof path, "%s/gradblame-XXXXXX%s", folder && *folder ? folder : P_tmpdir,
               ending) >= (int)sizeof path)
    return NULL;
  int file = mkostemps(path, (int)length, O_CLOEXEC);
  if (file < 0) return NULL;
  bool whole = dprintf(file, "%s", source->text) >= 0;
  const char *kept = close(file) == 0 && whole ? intern_text(path) : NULL;
  if (!kept) unlink(path);
  return kept;
}

const char *source_on_disk(const Frame *frame) {
  Source *source = registered_source(frame);
  if (!source) return NULL;
  lock(LOCK_REPORT);
  if (!source->written) source->written = write_temporary(source);
  const char *path = source->written;
  unlock(LOCK_REPORT);
  return path;
}
