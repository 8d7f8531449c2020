#include "callstack/report.h"
#include "callstack/symbols.h"
#include "callstack/text.h"

#include <jansson.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1 };

/* Each of these gives NULL if memory ran out, which makes the json_pack() around it fail too. */

static json_t *text_json(const char *text) {
  char *valid = valid_utf8_copy(text);
  json_t *json = json_string(valid);
  free(valid);
  return json;
}

static json_t *text_or_null(const char *text) {
  return text && *text ? text_json(text) : json_null();
}

static json_t *appended(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

static json_t *frame_json(const Frame *frame) {
  return json_pack("{so so so}", "file", text_or_null(frame->file), "line",
                   frame->file ? json_integer(frame->line) : json_null(), "function",
                   text_or_null(frame->function));
}

static json_t *site_json(const Site *site) {
  const Traceback *traceback = traceback_of(site->stack);
  json_t *frames = json_array();
  for (int i = 0; traceback && i < traceback->count; i++)
    if (!traceback->frames[i].hidden) frames = appended(frames, frame_json(&traceback->frames[i]));
  return json_pack("{ss so so so}", "role", site->role, "op", text_json(site->op), "text",
                   text_json(site->text), "frames", frames);
}

static json_t *error_json(const gb_error *error) {
  if (!error) return json_null();
  json_t *sites = json_array();
  for (int i = 0; i < error->site_count; i++) sites = appended(sites, site_json(&error->sites[i]));
  return json_pack("{si ss ss so so so so sI so so}", "version", FORMAT_VERSION, "severity",
                   error->is_warning ? "warning" : "error", "kind", error_kind_name(error->kind),
                   "message", text_json(error->message), "reason", text_or_null(error->reason),
                   "hint", text_or_null(error->hint), "node", text_or_null(error->node), "count",
                   (json_int_t)error->count, "sites", sites, "cause", error_json(error->cause));
}

char *report_json(const gb_error *error) {
  json_t *json = error_json(error);
  char *line = json_dumps(json, JSON_ENSURE_ASCII);
  json_decref(json);
  return line;
}
