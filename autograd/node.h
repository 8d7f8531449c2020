/* The graph. A node is one recorded op; it keeps its inputs' nodes and its saved values alive. */
#pragma once

#include "autograd/op.h"

typedef struct {
  Node *node;    /* NULL if the input needs no gradient */
  Tensor *saved; /* held by a `refs` count, or NULL */
  uint64_t version;
  StackId source; /* of the input's values */
  bool is_output; /* the saved value is the node's own result */
} Edge;

struct Node {
  Counted counted;
  const Op *op;
  const char *name; /* of the op that the user called */
  StackId stack;
  uint32_t plan_index; /* meaningful only while a backward pass is being planned */
  uint32_t size;
  uint32_t input_count, edge_count;
  uint32_t born_in;        /* how many passes its thread had started by then */
  _Atomic uint32_t run_in; /* the number of the first pass that ran it, or 0 */
  StackId freed_by;
  _Atomic StackId kept; /* the call that carried its tensor out of its scope */
  _Atomic StackId cut;  /* a call that used its tensor, or a later one, without a gradient */
  uint32_t step;        /* its place in its checkpoint */
  uint8_t dtype;        /* of the output */
  bool has_saved;
  bool freed; /* its saved values are gone */
  struct Hook *hooks;
  struct Checkpoint *checkpoint; /* which can recompute its saved values */
  gb_shape shape;
  Edge edges[]; /* the inputs, then other saved values; the op's attrs follow */
};

typedef struct {
  bool no_grad;
  StackId no_grad_since;     /* the call that began the region, if the user began it */
  Backprop *running;         /* the innermost node that is being differentiated */
  struct Recorder *recorder; /* of the checkpointed block that is running */
} GradState;

extern THREAD_LOCAL GradState grad_state;

typedef struct {
  uint32_t passes; /* of gb_backward(), started on this thread */
  uint32_t failed; /* the number of the last that failed */
  int64_t live_nodes;
} GraphCounts;

extern THREAD_LOCAL GraphCounts graph_counts;

/* The node whose built-in derivative is making the current op, or NULL. */
static inline Backprop *current_derivative(void) {
  Backprop *running = grad_state.running;
  return running && running->call == this_thread.call ? running : NULL;
}

/* Reports name the op that the user called, and not those that it is composed of. */
static inline const char *reported_name(const Op *op) {
  return current_derivative() ? op->name : this_thread.call->name;
}

static inline size_t attrs_bytes(const Op *op, int count) {
  return op->attrs_size + (size_t)count * op->attrs_per_input;
}

static inline bool requires_grad(const Tensor *x) { return x->node && !x->frozen; }
static inline void *node_attrs(const Node *node) { return (void *)&node->edges[node->edge_count]; }

/* The edge in which a built-in op saved its result, or NULL. */
static inline Edge *output_edge(const Node *node) {
  const Edge *edge = &node->edges[node->input_count];
  return node->edge_count > node->input_count && edge->is_output ? (Edge *)edge : NULL;
}

void edge_release(const Edge *edge);
void node_free_saved(Node *node, StackId by);

/* The node's saved values are there and unchanged; if not, an error. */
bool check_saved(Node *node);

/* A saved tensor may since have lost its node or gained another, so its history, if that is wanted,
 * is taken from the edge. ABSENT if nothing was saved. */
Tensor *saved_alias(Node *node, const Edge *edge, bool with_history);

/* Notes that `out` gets no node, although some of the inputs have one. */
void record_cut(Tensor *out, int count, Tensor *const *inputs);

/* Gives x the history of `from`. */
void adopt_history(Tensor *x, const Tensor *from);

/* "sum_dim" gives "SumDimGradNode". */
const char *format_node_name(char *buffer, const char *op_name);
#define NODE_NAME(op_name) format_node_name((char[NAME_SIZE]){0}, op_name)
