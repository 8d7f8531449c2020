#include "callstack/json_text.h"
#include "callstack/report.h"
#include "callstack/source.h"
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

static json_t *frame_json(const gb_error *error, const Frame *frame) {
  const Module *module = frame->address.module;
  return json_pack("{so so so so so so}", "file", text_or_null(frame->file), "line",
                   frame->file ? json_integer(frame->line) : json_null(), "function",
                   text_or_null(frame->function), "module",
                   text_or_null(module ? module->path : NULL), "offset",
                   module ? json_integer((json_int_t)frame->address.offset) : json_null(),
                   "written_to", text_or_null(error->is_warning ? NULL : source_on_disk(frame)));
}

static json_t *frames_json(const gb_error *error, StackId stack) {
  const Traceback *traceback = traceback_of(stack);
  json_t *frames = json_array();
  for (int i = 0; traceback && i < traceback->count; i++)
    if (!traceback->frames[i].hidden)
      frames = appended(frames, frame_json(error, &traceback->frames[i]));
  return frames;
}

static json_t *label_json(StackId stack) {
  return text_or_null(stack ? stack_get(stack)->around.label : NULL);
}

static json_t *inducers_json(const gb_error *error, StackId stack) {
  json_t *inducers = json_array();
  while ((stack = inducer_of(stack)))
    inducers = appended(inducers, json_pack("{ss so so}", "op", stack_get(stack)->op, "frames",
                                            frames_json(error, stack), "label", label_json(stack)));
  return inducers;
}

static json_t *site_json(const gb_error *error, const Site *site) {
  return json_pack("{ss so so so so so}", "role", site->role, "op", text_json(site->op), "text",
                   text_json(site->text), "frames", frames_json(error, site->stack), "label",
                   label_json(site->stack), "induced_by", inducers_json(error, site->stack));
}

static json_t *error_json(const gb_error *error) {
  if (!error) return json_null();
  json_t *sites = json_array();
  for (int i = 0; i < error->site_count; i++)
    sites = appended(sites, site_json(error, &error->sites[i]));
  return json_pack("{si ss ss so so so so sI so so}", "version", FORMAT_VERSION, "severity",
                   error->is_warning ? "warning" : "error", "kind", error_kind_name(error->kind),
                   "message", text_json(error->message), "reason", text_or_null(error->reason),
                   "hint", text_or_null(error->hint), "node", text_or_null(error->node), "count",
                   (json_int_t)error->count, "sites", sites, "cause", error_json(error->cause));
}

char *report_json(const gb_error *error) {
  json_t *json = error_json(error);
  char *line = json_text(json, JSON_ENSURE_ASCII);
  json_decref(json);
  return line;
}
