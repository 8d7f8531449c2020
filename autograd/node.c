#include "autograd/node.h"

#include "autograd/checkpoint.h"
#include "autograd/trace.h"

#include <string.h>

THREAD_LOCAL GradState grad_state;

THREAD_LOCAL GraphCounts graph_counts;

static bool set_grad_enabled(bool enabled) {
  bool before = !grad_state.no_grad;
  if (before != enabled) grad_state.no_grad_since = enabled ? 0 : current_stack();
  grad_state.no_grad = !enabled;
  return before;
}
PUBLIC(bool, set_grad_enabled, TAKES(bool enabled), set_grad_enabled(enabled))

bool gb_is_grad_enabled(void) { return !grad_state.no_grad; }

inline void edge_release(const Edge *edge) {
  if (edge->saved) tensor_unref(edge->saved);
  counted_release(edge->node);
}

static void mark_cut(Node *node, StackId cut) {
  if (node && node->cut != cut) STORE_RELAXED(node->cut, cut);
}

/* A cut is handed down as the graph dies, so that a parameter can still say why it has no gradient.
 */
static void destroy_node(void *object) {
  Node *node = object;
  graph_counts.live_nodes--;
  if (UNLIKELY(node->cut) && !node->run_in)
    for (uint32_t i = 0; i < node->input_count; i++) mark_cut(node->edges[i].node, node->cut);
  for (uint32_t i = 0; i < node->edge_count; i++) edge_release(&node->edges[i]);
  counted_release(node->hooks);
  counted_release(node->checkpoint);
  if (node->op->destroy_attrs) node->op->destroy_attrs(node_attrs(node));
  pool_free(node, node->size);
}

static void share_node(void *object) {
  Node *node = object;
  for (uint32_t i = 0; i < node->edge_count; i++) {
    tensor_share(node->edges[i].saved);
    counted_share(node->edges[i].node);
  }
  counted_share(node->hooks);
  counted_share(node->checkpoint);
}

static const CountedType node_type = {destroy_node, share_node};

inline Node *node_new(const Op *op, const Tensor *out, uint32_t input_count, uint32_t extra_edges,
                      size_t attrs_size) {
  size_t size = sizeof(Node) + (input_count + extra_edges) * sizeof(Edge) + attrs_size;
  Node *node = pool_alloc(size);
  if (!node) return NULL;
  graph_counts.live_nodes++;
  *node = (Node){.counted = {1, false, &node_type},
                 .op = op,
                 .name = reported_name(op),
                 .stack = current_stack(),
                 .size = (uint32_t)size,
                 .born_in = graph_counts.passes,
                 .input_count = input_count,
                 .dtype = out->dtype,
                 .edge_count = input_count + extra_edges,
                 .shape = out->shape};
  return node;
}

inline void edge_connect(Edge *edge, const Tensor *x) {
  *edge = (Edge){requires_grad(x) ? counted_ref(x->node) : NULL, NULL, 0, x->storage->source};
}

inline void edge_save(Node *node, Edge *edge, Tensor *x) {
  if (x == ABSENT) return;
  edge->saved = tensor_ref(x);
  edge->version = x->storage->version;
  node->has_saved = true;
  if (!atomic_load_explicit(&x->storage->saved, memory_order_relaxed))
    atomic_store_explicit(&x->storage->saved, true, memory_order_relaxed);
}

inline void edge_save_output(Node *node, Edge *edge, Tensor *out) {
  *edge = (Edge){.is_output = true};
  edge_save(node, edge, out);
}

Tensor *saved_alias(Node *node, const Edge *edge, bool with_history) {
  if (!edge->saved) return ABSENT;
  Tensor *alias = tensor_alias(edge->saved);
  if (alias && with_history) alias->node = counted_ref(edge->is_output ? node : edge->node);
  return alias;
}

void node_free_saved(Node *node, StackId by) {
  if (!node->has_saved || node->freed) return;
  node->freed = true;
  node->freed_by = by;
  counted_release(node->checkpoint);
  node->checkpoint = NULL;
  for (uint32_t i = 0; i < node->edge_count; i++) {
    if (node->edges[i].saved) tensor_unref(node->edges[i].saved);
    node->edges[i].saved = NULL;
  }
}

void record_cut(Tensor *out, int count, Tensor *const *inputs) {
  if (current_derivative()) return;
  out->cut =
      grad_state.no_grad && grad_state.no_grad_since ? grad_state.no_grad_since : current_stack();
  for (int i = 0; i < count; i++)
    if (requires_grad(inputs[i])) mark_cut(inputs[i]->node, out->cut);
}

inline bool record_history(const Op *op, Tensor *out, const void *attrs, int count,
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

inline void record_values(const Op *op, Tensor *out, const void *attrs, int count,
                          Tensor *const *inputs) {
  if (op->moves) out->storage->source = inputs[0]->storage->source;
  if (op->scales)
    for (int i = 0; i <= (op->kernel == KERNEL_mul); i++)
      if (inputs[1 - i]->is_scalar && inputs[1 - i]->storage->bound != 0)
        out->storage->source = inputs[i]->storage->source;
  if (UNLIKELY(!bound_is_small(out->storage->bound)) && settings.check_nan_inf)
    trace_if_non_finite(op, out, attrs, count, inputs);
}

Tensor *record(const Op *op, Tensor *out, const void *attrs, int count, Tensor *const *inputs) {
  if (!out || !record_history(op, out, attrs, count, inputs)) return NULL;
  if (op->is_view) return out;
  record_values(op, out, attrs, count, inputs);
  if (UNLIKELY(grad_state.recorder) && out->node) recorder_note_output(out);
  return out;
}

void adopt_history(Tensor *x, const Tensor *from) {
  Node *old = x->node;
  x->node = counted_ref(from->node);
  x->cut = from->cut;
  if (is_shared(x)) counted_share(x->node);
  counted_release(old);
}

const char *format_node_name(char *buffer, const char *op_name) {
  static const char suffix[] = "GradNode", leaf[] = "GradNodeAccumulation";
  if (strcmp(op_name, "param") == 0) return memcpy(buffer, leaf, sizeof leaf);
  size_t length = 0;
  for (const char *c = op_name; *c && length < NAME_SIZE - sizeof suffix; c++) {
    bool starts_word = c == op_name || c[-1] == '_';
    if (*c != '_') buffer[length++] = starts_word && *c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c;
  }
  memcpy(buffer + length, suffix, sizeof suffix);
  return buffer;
}
