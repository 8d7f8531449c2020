#include "autograd/node.h"

#include "autograd/record.h"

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

const CountedType node_type = {destroy_node, share_node};

Tensor *saved_alias(Node *node, const Edge *edge, bool with_history) {
  if (!edge->saved) return ABSENT;
  Tensor *alias = tensor_alias(edge->saved);
  if (alias && with_history) alias->node = counted_ref(edge->is_output ? node : edge->node);
  return alias;
}

void node_free_saved(Node *node, StackId by) {
  if (node->freed) return;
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

Tensor *record(const Op *op, Tensor *out, const void *attrs, int count, Tensor *const *inputs) {
  return record_inline(op, out, attrs, count, inputs);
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
    if (*c != '_')
      buffer[length++] = (char)(starts_word && *c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
  }
  memcpy(buffer + length, suffix, sizeof suffix);
  return buffer;
}
