#include "callstack/report.h"

#include "callstack/text.h"
#include "callstack/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct {
  UT_hash_handle hh;
  uint64_t identity;
  uint64_t count;
} Repeats;

static Repeats *repeats;
static gb_error_handler handler;
static void *handler_user;

static uint64_t hash_text(uint64_t hash, const char *text) {
  for (; *text; text++) hash = hash_word(hash, (unsigned char)*text);
  return hash;
}

static uint64_t identity_of(const gb_error *error) {
  uint64_t hash = 1;
  for (; error; error = error->cause) {
    hash = hash_text(hash_word(hash, error->kind), error->node);
    hash = hash_word(hash_word(hash, error->caller), (uint64_t)error->level);
    for (int i = 0; i < error->site_count; i++) hash = hash_word(hash, error->sites[i].stack);
    if (error->kind == GB_ERR_SETTING && error->is_warning) hash = hash_text(hash, error->message);
  }
  return hash;
}

static uint64_t count_occurrence(const gb_error *error) {
  uint64_t identity = identity_of(error);
  Repeats *entry;
  lock(LOCK_REPORT);
  HASH_FIND(hh, repeats, &identity, sizeof identity, entry);
  if (!entry && (entry = calloc(1, sizeof *entry))) {
    entry->identity = identity;
    HASH_ADD(hh, repeats, identity, sizeof identity, entry);
    if (!entry->hh.tbl) {
      free(entry);
      entry = NULL;
    }
  }
  uint64_t count = entry ? ++entry->count : 1;
  unlock(LOCK_REPORT);
  return count;
}

static bool is_power_of_ten(uint64_t count) {
  while (count % 10 == 0) count /= 10;
  return count == 1;
}

/* One write per line, so that lines from several threads or processes do not interleave. */
static void append_json(const char *path, const gb_error *error) {
  const char *json = gb_error_json(error);
  struct iovec line[] = {{(char *)json, strlen(json)}, {"\n", 1}};
  int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || writev(file, line, 2) < 0) {
    const char *why = strerror(errno);
    fputs("gradblame: cannot append to the report file (GRADBLAME_REPORT) \"", stderr);
    write_for_terminal(stderr, path);
    fprintf(stderr, "\": %s.\n", why);
  }
  if (file >= 0) close(file);
}

static bool is_stand_in(const gb_error *error) { return !error->check_file; }

static const char *render_text(const gb_error *error) {
  if (error->text || is_stand_in(error)) return error->text;
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out) return NULL;
  report_write_text(out, error);
  bool whole = !ferror(out);
  if (fclose(out) == 0 && whole)
    ((gb_error *)error)->text = text;
  else
    free(text);
  return error->text;
}

void report_deliver(gb_error *error) {
  if (!is_stand_in(error)) {
    error->count = count_occurrence(error);
    free(error->text); /* a callback may have read the record before it was complete */
    free(error->json);
    error->text = error->json = NULL;
  }
  bool fatal = settings.on_error == GB_ON_ERROR_ABORT && !error->is_warning;
  if (!is_power_of_ten(error->count) && !fatal) return;

  const char *path = settings.report_path;
  if (path) append_json(path, error);
  lock(LOCK_REPORT);
  gb_error_handler handle = handler;
  void *user = handler_user;
  unlock(LOCK_REPORT);
  if (handle) {
    handle(error, user);
  } else if (settings.on_error != GB_ON_ERROR_SILENT) {
    fflush(stdout); /* so that the report follows what the program printed before it */
    if (!wants_colour(stderr) && render_text(error))
      fputs(error->text, stderr);
    else
      report_write_text(stderr, error);
  }
  if (fatal) abort();
}

void gb_set_error_handler(gb_error_handler new_handler, void *user) {
  lock(LOCK_REPORT);
  handler = new_handler;
  handler_user = user;
  unlock(LOCK_REPORT);
}

gb_status gb_error_kind(const gb_error *error) { return error ? error->kind : GB_OK; }
const char *gb_error_message(const gb_error *error) { return error ? error->message : ""; }
const char *gb_error_node(const gb_error *error) { return error ? error->node : ""; }
const gb_error *gb_error_cause(const gb_error *error) { return error ? error->cause : NULL; }
const char *gb_status_name(gb_status status) { return error_kind_name(status); }

const char *gb_error_text(const gb_error *error) {
  if (!error) return "";
  return render_text(error) ? error->text : error->message;
}

const char *gb_error_json(const gb_error *error) {
  if (!error) return "null";
  if (!error->json && !is_stand_in(error)) ((gb_error *)error)->json = report_json(error);
  return error->json ? error->json
                     : "{\"version\": 1, \"severity\": \"error\", \"kind\": \"OutOfMemory\", "
                       "\"message\": \"there is no memory left to describe an error.\", "
                       "\"node\": null, \"sites\": [], \"cause\": null}";
}
