/* Making nodes. This is inline so that elementwise(), where it is most of the cost, gets a copy for
 * each number of inputs. */
#pragma once

#include "autograd/checkpoint.h"
#include "autograd/trace.h"

#include <string.h>

extern const CountedType node_type;

/* A node for `out`, with one reference. The caller fills in all its edges. */
ALWAYS_INLINE Node *node_new(const Op *op, const Tensor *out, uint32_t input_count,
                             uint32_t extra_edges, size_t attrs_size) {
  size_t size = sizeof(Node) + (input_count + extra_edges) * sizeof(Edge) + attrs_size;
  Node *node = pool_alloc(size);
  if (!node) return NULL;
  graph_counts.live_nodes++;
  node->plan_index = node->freed_by = node->step = 0;
  atomic_init(&node->run_in, 0);
  atomic_init(&node->kept, 0);
  atomic_init(&node->cut, 0);
  node->has_saved = node->freed = false;
  node->hooks = NULL;
  node->checkpoint = NULL;
  node->counted = (Counted){1, false, &node_type};
  node->op = op;
  node->name = reported_name(op);
  node->stack = current_stack();
  node->size = (uint32_t)size;
  node->born_in = graph_counts.passes;
  node->input_count = input_count;
  node->edge_count = input_count + extra_edges;
  node->dtype = out->dtype;
  node->shape = out->shape;
  return node;
}

ALWAYS_INLINE void edge_connect(Edge *edge, const Tensor *x) {
  *edge = (Edge){requires_grad(x) ? counted_ref(x->node) : NULL, NULL, 0, x->storage->source};
}

ALWAYS_INLINE void edge_save(Node *node, Edge *edge, Tensor *x) {
  if (x == ABSENT) return;
  edge->saved = tensor_ref(x);
  edge->version = x->storage->version;
  node->has_saved = true;
  if (!atomic_load_explicit(&x->storage->saved, memory_order_relaxed))
    atomic_store_explicit(&x->storage->saved, true, memory_order_relaxed);
}

ALWAYS_INLINE void edge_save_output(Node *node, Edge *edge, Tensor *out) {
  *edge = (Edge){.is_output = true};
  edge_save(node, edge, out);
}

/* The two halves of record(), which an in-place op takes in the other order. */

ALWAYS_INLINE bool record_history(const Op *op, Tensor *out, const void *attrs, int count,
                                  Tensor *const *inputs) {
  bool tracked = false;
  unsigned saves = 0;
  for (int i = 0; i < count; i++) {
    /* A float's cut tells more than that of a mask or an index. */
    if (UNLIKELY(inputs[i]->cut) &&
        (!out->cut || (is_float(inputs[i]->dtype) && !is_float(inputs[0]->dtype))))
      out->cut = inputs[i]->cut;
    if (!requires_grad(inputs[i])) continue;
    tracked = true;
    if (i < MAX_FIXED_INPUTS) saves |= op->saves[i];
  }
  if (!tracked) return true;
  if (grad_state.no_grad || !op->derivative || !is_float(out->dtype)) {
    record_cut(out, count, inputs);
    return true;
  }

  if (UNLIKELY(grad_state.recorder) && !recorder_reserve()) return false;
  Node *node = node_new(op, out, (uint32_t)count, saves >> OUTPUT, attrs_bytes(op, count));
  if (!node) return false;
  for (int i = 0; i < count; i++) {
    edge_connect(&node->edges[i], inputs[i]);
    if (i < MAX_FIXED_INPUTS && saves & SAVE(i)) edge_save(node, &node->edges[i], inputs[i]);
  }
  if (saves & SAVE(OUTPUT)) edge_save_output(node, &node->edges[count], out);
  if (op->attrs_size) memcpy(node_attrs(node), attrs, attrs_bytes(op, count));
  out->node = node;
  out->cut = 0;
  if (UNLIKELY(grad_state.recorder)) recorder_add(node, count, inputs);
  return true;
}

ALWAYS_INLINE void record_values(const Op *op, Tensor *out, const void *attrs, int count,
                                 Tensor *const *inputs) {
  if (op->moves) out->storage->source = inputs[0]->storage->source;
  if (op->scales)
    for (int i = 0; i <= (op->kernel == KERNEL_mul); i++)
      if (inputs[1 - i]->is_scalar && inputs[1 - i]->storage->bound != 0)
        out->storage->source = inputs[i]->storage->source;
  if (UNLIKELY(!bound_is_small(out->storage->bound)) && settings.check_nan_inf)
    trace_if_non_finite(op, out, attrs, count, inputs);
}

ALWAYS_INLINE Tensor *record_inline(const Op *op, Tensor *out, const void *attrs, int count,
                                    Tensor *const *inputs) {
  if (!out || !record_history(op, out, attrs, count, inputs)) return NULL;
  if (op->is_view) return out;
  record_values(op, out, attrs, count, inputs);
  if (UNLIKELY(grad_state.recorder) && out->node) recorder_note_output(out);
  return out;
}
