/* An error and its causes make one report, in which the innermost leads and nothing comes twice. */
#include "callstack/report.h"
#include "callstack/text.h"
#include "callstack/traceback_text.h"

#include <inttypes.h>
#include <string.h>

static const gb_error *root_of(const gb_error *error) {
  while (error->cause) error = error->cause;
  return error;
}

static const gb_error *wrapper_of(const gb_error *top, const gb_error *cause) {
  while (top && top->cause != cause) top = top->cause;
  return top;
}

#define FROM_THE_ROOT(record, top) \
  for (const gb_error *record = root_of(top); record; record = wrapper_of(top, record))

static void write_kind(const Page *page, const char *lead, const gb_error *error) {
  fputs(lead, page->out);
  set_style(page, error->is_warning ? CAUTION : ALARM);
  fprintf(page->out, "%s%s", error_kind_name(error->kind), error->is_warning ? "Warning" : "Error");
  set_style(page, PLAIN);
}

/* A wrapper's message often quotes its cause's. */
static void write_summary(const Page *page, const gb_error *top) {
  write_kind(page, "gradblame: ", top);
  write_line(page, STRONG, ": ", *top->message ? top->message : "no reason was given.");
  for (const gb_error *error = top; error->cause; error = error->cause) {
    const gb_error *cause = error->cause;
    bool quoted = strstr(error->message, cause->message);
    if (quoted && cause->kind == GB_ERR_CALLBACK) continue;
    write_kind(page, quoted ? "It wraps the " : "Caused by ", cause);
    write_line(page, PLAIN, quoted ? " " : ": ", quoted ? "that it quotes." : cause->message);
  }
  FROM_THE_ROOT(error, top) write_line(page, PLAIN, "Cause: ", error->reason);
}

static bool has_caller(const gb_error *error) { return error->level >= 1 && !error->is_warning; }

static StackId forward_of(const gb_error *error) {
  return error->level == FULL_STACK_LEVEL ? error->forward : 0;
}

/* The innermost node gets the Forward Traceback. The lines of the others are among the sites. */
static void write_nodes(Page *page, const gb_error *top) {
  bool first = true;
  FROM_THE_ROOT(error, top) {
    if (!*error->node) continue;
    if (first) {
      fputc('\n', page->out);
      write_node(page, error->node, forward_of(error));
    } else if (!error->cause || error->forward != error->cause->forward ||
               strcmp(error->node, error->cause->node) != 0) {
      write_node_name(page, error->node);
    }
    first = false;
  }
}

static bool has_role(const Site *site, const char *role) { return strcmp(site->role, role) == 0; }

/* The stack of a call in a callback runs through the call that ran the callback. */
static bool runs_through(StackId inner, StackId outer) {
  const Stack *whole = stack_get(inner), *part = stack_get(outer);
  if (!whole || !part || whole->around.host || part->depth > whole->depth) return inner == outer;
  for (int i = 1; i <= part->depth; i++)
    if (!same_address(whole->frames[whole->depth - i], part->frames[part->depth - i])) return false;
  return true;
}

static bool says_nothing_new(const Page *page, const gb_error *error, const Site *site) {
  if (has_role(site, "call")) return true;
  if (has_role(site, "node")) return !forward_of(error) || is_shown(page, site->stack);
  if (has_role(site, "cause") && *error->reason && site->stack == forward_of(error))
    return is_shown(page, site->stack);
  for (const gb_error *cause = error->cause; cause; cause = cause->cause) {
    if (site->stack == cause->caller) return true;
    for (int i = 0; i < cause->site_count; i++)
      if (cause->sites[i].stack == site->stack && strcmp(cause->sites[i].text, site->text) == 0)
        return true;
  }
  return false;
}

static void write_sites(Page *page, const gb_error *top) {
  const char *gap = "\n";
  FROM_THE_ROOT(error, top) {
    bool named_caller = !error->cause || runs_through(root_of(top)->caller, error->caller);
    for (int i = 0; error->level > 0 && i < error->site_count; i++) {
      const Site *site = &error->sites[i];
      if (!site->stack || says_nothing_new(page, error, site)) continue;
      fputs(gap, page->out);
      gap = "";
      write_place(page, site->text, site->stack);
      named_caller |= site->stack == error->caller;
    }
    if (named_caller || !has_caller(error) || !error->caller) continue;
    fputs(gap, page->out);
    gap = "";
    write_place(page, "The error was passed on", error->caller);
  }
}

static void write_caller(Page *page, const gb_error *error) {
  if (!has_caller(error)) return;
  fputc('\n', page->out);
  write_stack(page, "In user code:", error->caller);
  if (error->level >= 2)
    fprintf(page->out, "  Raised by the check at gradblame/%s:%d.\n", error->check_file,
            error->check_line);
}

void report_write_text(FILE *out, const gb_error *error) {
  Page page = {out, wants_colour(out), .may_write_source = !error->is_warning};
  const gb_error *root = root_of(error);
  bool caller_leads = error->cause && !*root->node;
  flockfile(out);
  write_summary(&page, error);
  if (caller_leads) write_caller(&page, root);
  write_nodes(&page, error);
  write_sites(&page, error);
  if (!caller_leads) write_caller(&page, root);
  write_notes(&page);
  FROM_THE_ROOT(record, error) write_line(&page, STRONG, "Hint: ", record->hint);
  if (error->count > 1) fprintf(out, "This has now happened %" PRIu64 " times.\n", error->count);
  funlockfile(out);
}
