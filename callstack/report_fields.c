/* The error record, field by field. */
#include "callstack/error.h"
#include "callstack/symbols.h"

const char *gb_error_reason(const gb_error *error) { return error ? error->reason : ""; }
const char *gb_error_hint(const gb_error *error) { return error ? error->hint : ""; }
size_t gb_error_site_count(const gb_error *error) { return error ? (size_t)error->site_count : 0; }

gb_error_site gb_error_nth_site(const gb_error *error, size_t rank) {
  gb_error_site result = {"", "", "", {"", "", 0}};
  if (rank >= gb_error_site_count(error)) return result;
  const Site *site = &error->sites[rank];
  result.role = site->role;
  result.op = site->op;
  result.text = site->text;
  const Frame *frame = innermost_frame(site->stack);
  if (frame && frame->function) result.place.function = frame->function;
  if (frame && frame->file)
    result.place = (gb_site){frame->file, result.place.function, frame->line};
  return result;
}
