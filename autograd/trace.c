#include "autograd/trace.h"

#include "autograd/leaf.h"
#include "callstack/intern.h"

#include <stdlib.h>
#include <string.h>

/* A value that stays non-finite for ever, such as a running maximum that starts at -inf, must not
 * keep every step alive. */
enum { MAX_TRACE_DEPTH = 64 };

static void snapshot_release(const Snapshot *snapshot) {
  if (snapshot->storage) storage_unpin(snapshot->storage);
  counted_release(snapshot->trace);
}

static void destroy_trace(void *object) {
  Trace *trace = object;
  for (int i = 0; i < trace->count; i++) snapshot_release(&trace->inputs[i]);
  snapshot_release(&trace->output);
  counted_release(trace->during);
  counted_release(trace->earlier);
  counted_release(trace->shortcut.trace);
  if (trace->preserved) storage_release(trace->preserved);
  free(trace);
}

static void snapshot_share(const Snapshot *snapshot) {
  if (snapshot->storage) storage_share(snapshot->storage);
  counted_share(snapshot->trace);
}

static void share_trace(void *object) {
  Trace *trace = object;
  for (int i = 0; i < trace->count; i++) snapshot_share(&trace->inputs[i]);
  snapshot_share(&trace->output);
  counted_share(trace->during);
  counted_share(trace->earlier);
  counted_share(trace->shortcut.trace);
}

static const CountedType trace_type = {destroy_trace, share_trace};

Snapshot snapshot_borrow(const Tensor *x) {
  if (!x || x == ABSENT) return (Snapshot){0};
  Storage *storage = x->storage;
  return (Snapshot){storage,  (Trace *)storage->trace, storage->version,       layout_of(x),
                    x->dtype, storage->source,         storage_writer(storage)};
}

static Trace *depend_on(Trace *trace, Trace *earlier) {
  if (earlier) trace->depth = MAX(trace->depth, earlier->depth + 1);
  return counted_ref(earlier);
}

static void take_snapshot(Trace *trace, Snapshot *snapshot, const Tensor *x, bool with_trace) {
  *snapshot = snapshot_borrow(x);
  if (snapshot->storage) count_up(&snapshot->storage->pins, snapshot->storage->shared);
  snapshot->trace = with_trace ? depend_on(trace, snapshot->trace) : NULL;
}

static Trace *trace_new(const Op *op, const void *attrs, int count) {
  Trace *trace = malloc(sizeof *trace + (size_t)count * sizeof(Snapshot) + attrs_bytes(op, count));
  if (!trace) return NULL;
  *trace = (Trace){.counted = {1, false, &trace_type}, .op = op, .count = count};
  if (op->attrs_size) trace->attrs = memcpy(&trace->inputs[count], attrs, attrs_bytes(op, count));
  return trace;
}

/* Only its values matter, for the reason; the chain runs through the derivative's own ops. */
static Trace *trace_of_node(const Node *node) {
  int count = (int)MIN(node->input_count, MAX_FIXED_INPUTS);
  Trace *trace = trace_new(node->op, node_attrs(node), count);
  if (!trace) return NULL;
  trace->name = node->name;
  trace->stack = node->stack;
  trace->has_node = true;
  trace->node = node;
  for (int i = 0; i < count; i++) {
    take_snapshot(trace, &trace->inputs[i], node->edges[i].saved, false);
    trace->inputs[i].source = node->edges[i].source;
  }
  if (output_edge(node)) take_snapshot(trace, &trace->output, output_edge(node)->saved, false);
  trace->output.layout.shape = node->shape;
  return trace;
}

/* Keeps only the beginning of the way that led to the likeliest bad element. */
static void cut_chain(Trace *trace) {
  Snapshot output = trace->output;
  output.trace = trace;
  Element early = {trace};
  if (first_bad_element(&output, &early))
    while (early.trace->depth > MAX_TRACE_DEPTH / 2 && step_to_cause(&early)) {
    }
  trace->depth = 0;
  trace->lost = early.trace != trace && early.trace->depth > MAX_TRACE_DEPTH - 2;
  if (early.trace != trace && !trace->lost) {
    trace->shortcut = early;
    depend_on(trace, early.trace);
  }
  for (int i = 0; i < trace->count; i++) {
    counted_release(trace->inputs[i].trace);
    trace->inputs[i].trace = NULL;
  }
  counted_release(trace->earlier);
  trace->earlier = NULL;
}

/* The nodes that such a forward makes give way to the function's own. */
static bool in_custom_forward(void) {
  const Call *outer = this_thread.call->outer;
  return outer && strcmp(outer->name, "apply") == 0;
}

static Trace *trace_of_op(const Op *op, const Tensor *out, const void *attrs, int count,
                          Tensor *const *inputs) {
  Trace *trace = trace_new(op, attrs, count);
  if (!trace) return NULL;
  trace->name = op == &leaf_op ? op->name : reported_name(op);
  if (op == &leaf_op) trace->parameter = intern_text(leaf_of_node(out->node)->name);
  trace->stack = current_stack();
  trace->has_node = out->node && !in_custom_forward();
  trace->node = out->node;
  take_snapshot(trace, &trace->output, out, false);
  for (int i = 0; i < count; i++) {
    take_snapshot(trace, &trace->inputs[i], inputs[i], true);
    if (inputs[i]->storage == out->storage) trace->inputs[i].version--; /* in place */
  }
  if (!fills_storage(out)) trace->earlier = depend_on(trace, (Trace *)out->storage->trace);
  Backprop *running = current_derivative();
  if (running && !running->trace) running->trace = trace_of_node(running->node);
  if (running) trace->during = counted_ref(running->trace);
  if (trace->depth >= MAX_TRACE_DEPTH) cut_chain(trace);
  return trace;
}

void trace_if_non_finite(const Op *op, Tensor *out, const void *attrs, int count,
                         Tensor *const *inputs) {
  Storage *storage = out->storage;
  if (storage->bound == BOUND_UNKNOWN) storage->bound = tensor_scan(out);
  if (!isnan(storage->bound)) return;
  Trace *trace = trace_of_op(op, out, attrs, count, inputs);
  counted_release(storage->trace);
  storage->trace = (Counted *)trace;
  if (storage->shared) counted_share(trace);
}

/* A small write is not worth a copy of the whole: a mask may be filled row by row. */
bool trace_preserve(const Tensor *x) {
  Storage *storage = x->storage;
  Trace *trace = (Trace *)storage->trace;
  if (!trace || trace->preserved || trace->output.version != storage->version ||
      2 * (size_t)x->numel * dtype_size(x->dtype) < storage->bytes)
    return true;
  trace->preserved = storage_new(storage->bytes, 0);
  if (trace->preserved) memcpy(trace->preserved->data, storage->data, storage->bytes);
  return trace->preserved;
}
