/* Live bytes and nodes, by the line that made them. */
#include "autograd/blame.h"
#include "autograd/blame/graph.h"
#include "callstack/symbols.h"
#include "callstack/text.h"
#include "tensor/handle.h"

#include <stdio.h>
#include <stdlib.h>

enum { LINES_IN_AN_ERROR = 5 };

typedef struct {
  UT_hash_handle hh;
  uint64_t key;
  StackId stack; /* one of those that end on the line */
  double bytes, buffers;
  int64_t nodes;
  bool mixed; /* the line calls several functions */
} Tally;

static Tally *find_or_add(Tally **table, uint64_t key, StackId stack) {
  Tally *tally;
  HASH_FIND(hh, *table, &key, sizeof key, tally);
  if (tally || !(tally = calloc(1, sizeof *tally))) return tally;
  tally->key = key;
  tally->stack = stack;
  HASH_ADD(hh, *table, key, sizeof key, tally);
  if (tally->hh.tbl) return tally;
  free(tally);
  return NULL;
}

static void free_tallies(Tally *table) {
  Tally *tally = table;
  HASH_CLEAR(hh, table);
  for (Tally *next; tally; tally = next) {
    next = tally->hh.next;
    free(tally);
  }
}

/* Views split their storage between them, so that it counts once. */
static void tally_tensor(const Tensor *x, void *table) {
  const Storage *storage = x->storage;
  Tally *tally = find_or_add(table, storage->made, storage->made);
  double share = 1.0 / __atomic_load_n(&storage->refs, __ATOMIC_RELAXED);
  if (!tally) return;
  tally->bytes += share * (double)storage->bytes;
  tally->buffers += share;
}

static void tally_nodes(Tally **table) {
  LiveNodes live = live_nodes();
  Graph graph = {0};
  for (size_t i = 0; i < live.count; i++)
    FOR_VERTICES (v, graph_add(&graph, live.nodes[i])) {
      Tally *tally = find_or_add(table, v->node->stack, v->node->stack);
      if (!tally) continue;
      tally->bytes += v->node->size;
      tally->nodes++;
    }
  graph_free(&graph);
  live_nodes_free(live);
}

static int largest_first(const Tally *a, const Tally *b) {
  return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static uint64_t line_of(StackId stack) {
  const Frame *frame = innermost_frame(stack);
  if (!frame || !frame->file) return stack;
  uint64_t key = hash_word(1, (uint64_t)frame->line);
  for (const char *c = frame->file; *c; c++) key = hash_word(key, (unsigned char)*c);
  return key;
}

static Tally *tally_by_line(void) {
  Tally *by_stack = NULL, *by_line = NULL;
  visit_live_tensors(tally_tensor, &by_stack);
  tally_nodes(&by_stack);
  HASH_SORT(by_stack, largest_first);
  for (const Tally *part = by_stack; part; part = part->hh.next) {
    Tally *line = find_or_add(&by_line, line_of(part->stack), part->stack);
    if (!line) continue;
    line->bytes += part->bytes;
    line->buffers += part->buffers;
    line->nodes += part->nodes;
    line->mixed |= strcmp(op_of(line->stack), op_of(part->stack)) != 0;
  }
  free_tallies(by_stack);
  HASH_SORT(by_line, largest_first);
  return by_line;
}

static const char *format_bytes(char *buffer, double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  int unit = 0;
  for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
  snprintf(buffer, NUMBER_SIZE, "%.*f %s", unit > 0, bytes, units[unit]);
  return buffer;
}
#define BYTES_TEXT(bytes) format_bytes((char[NUMBER_SIZE]){0}, bytes)

static double total_bytes(const Tally *lines) {
  double total = 0;
  for (; lines; lines = lines->hh.next) total += lines->bytes;
  return total;
}

static void add_line(gb_error *error, const Tally *line) {
  long long tensors = llround(line->buffers), nodes = line->nodes;
  char held[3 * NUMBER_SIZE] = "", *end = held;
  if (tensors) end += sprintf(end, " in %lld tensor%s", tensors, tensors == 1 ? "" : "s");
  if (nodes) sprintf(end, " %s %lld node%s", tensors ? "and" : "in", nodes, nodes == 1 ? "" : "s");
  error_add_site(error, "memory", NULL, line->stack, "%s%s was made by %s()%s",
                 BYTES_TEXT(line->bytes), held, op_of(line->stack),
                 line->mixed ? " and other calls" : "");
}

static void explain_exhaustion(gb_error *error, size_t wanted) {
  Tally *lines = tally_by_line();
  double total = total_bytes(lines);
  error_set_reason(error, "this thread's tensors and nodes take %s, and the call wanted %s more.",
                   BYTES_TEXT(total), BYTES_TEXT((double)wanted));
  bool call_is_largest = !lines || (double)wanted > lines->bytes;
  if (call_is_largest && error->level > 0)
    error_add_site(error, "call", NULL, error->caller, "The failing call is");
  const Tally *line = lines;
  for (int i = call_is_largest; line && i < LINES_IN_AN_ERROR; i++, line = line->hh.next)
    add_line(error, line);
  error_set_hint(error, "%s",
                 call_is_largest
                     ? "check the shapes; a broadcast may be larger than was meant."
                     : "close a scope after each step, and gb_detach() what is kept beyond it.");
  free_tallies(lines);
}

__attribute__((constructor)) static void explain_when_exhausted(void) {
  pool_on_exhaustion = explain_exhaustion;
}

static bool memory_report(FILE *out) {
  if (!out) return FAIL(GB_ERR_ARGUMENT, "the stream is NULL.");
  Tally *lines = tally_by_line();
  fprintf(out, "gradblame: this thread's tensors and nodes take %s.\n%12s %8s %8s  made by\n",
          BYTES_TEXT(total_bytes(lines)), "size", "tensors", "nodes");
  for (const Tally *line = lines; line; line = line->hh.next) {
    const Frame *frame = innermost_frame(line->stack);
    fprintf(out, "%12s %8.0f %8lld  ", BYTES_TEXT(line->bytes), line->buffers,
            (long long)line->nodes);
    if (line->stack)
      fprintf(out, "%s()%s at ", op_of(line->stack), line->mixed ? " and others" : "");
    write_for_terminal(out, frame && frame->file ? frame->file : "an unknown line");
    if (frame && frame->file) fprintf(out, ":%d", frame->line);
    fputc('\n', out);
  }
  free_tallies(lines);
  return true;
}
PUBLIC(gb_status, memory_report, TAKES(FILE *out), status_of(memory_report(out)))
