/* A value that backward needs was overwritten, or freed. */
#include "autograd/blame.h"
#include "autograd/blame/graph.h"
#include "autograd/leaf.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void add_view(gb_error *error, StackId view, const Storage *storage, const char *whose) {
  if (view && view != storage->made)
    error_add_site(error, "view", NULL, view, "%s shares that memory through %s()", whose,
                   op_of(view));
}

bool blame_changed_value(const Node *node, const Edge *edge) {
  const Tensor *value = edge->saved;
  const Storage *storage = value->storage;
  const Leaf *leaf = leaf_of_node(edge->node);
  char what[NAME_SIZE + 32];
  if (leaf)
    snprintf(what, sizeof what, "the parameter \"%.80s\"", leaf->name);
  else
    snprintf(what, sizeof what, "%s", edge->is_output ? "its result" : "an input");

  gb_error *error = RAISE(GB_ERR_SAVED_VALUE_CHANGED,
                          "%s() saved %s %s for backward, and that was changed afterwards.",
                          node->name, what, SHAPE_TEXT(value->shape));
  const Write *first = storage_write_after(storage, edge->version);
  const Write *write = first ? first : &storage->log->latest;
  error_set_reason(error, "%s() %s; it is at version %" PRIu64 ", and was saved at %" PRIu64 ".",
                   write->op,
                   first ? "overwrote it" : "wrote to it last, and the first write is unknown",
                   storage->version, edge->version);
  error_add_site(error, "cause", write->op, write->stack, "It was overwritten by %s()", write->op);
  blame_node(error_of_this_call(), node);
  if (write->target != value->made) {
    add_view(error, write->target, storage, "The tensor written to");
    add_view(error, value->made, storage, "The saved tensor");
  }
  error_set_hint(error, "%s",
                 strcmp(write->op, "optim_step") == 0
                     ? "run every backward pass that uses these weights before the step."
                     : "use the op that is not in place, or write to a gb_clone().");
  return false;
}

static void advise_retaining(gb_error *error, const Node *freed) {
  error_add_site(error, "cause", NULL, freed->freed_by, "The graph was freed by the backward pass");
  error_set_hint(error,
                 "set retain_graph in that first pass, or add the losses and run one pass. If the "
                 "first loss should not train the shared part, gb_detach() that in it.");
}

/* Three programs end up here. Two losses of one step share a part of their graph, and retain_graph
 * is the fix. A state is carried into the next step, and must be detached. Or a value that was
 * computed once, outside the loop, is used in every step. */
bool blame_freed_graph(const Node *node, Node *root, StackId pass_stack) {
  gb_error *error =
      RAISE(GB_ERR_GRAPH_FREED,
            "the values that %s() saved were freed by an earlier backward pass.", node->name);
  Graph graph = {0};
  graph_add(&graph, root);
  const Node *bridge = node, *user = NULL; /* the last of the old graph, and the first of the new */
  for (const Vertex *v = graph_find(&graph, node); v && !user; v = v->consumer)
    if (v->node->run_in && v->node->run_in != graph_counts.passes)
      bridge = v->node;
    else if (v->node != node)
      user = v->node;
  graph_free(&graph);

  if (!user) {
    error_set_reason(error, "this is the second pass from the same loss.");
    advise_retaining(error, node);
    return false;
  }
  bool next_step = root->born_in >= bridge->run_in && user->born_in >= bridge->run_in &&
                   (bridge->kept || node->freed_by == pass_stack);
  error_set_reason(error, "%s reaches the old graph through the result of %s(), with shape %s.",
                   next_step ? "this step" : "a second loss", bridge->name,
                   SHAPE_TEXT(bridge->shape));
  if (!next_step) advise_retaining(error, node);
  error_add_site(error, next_step ? "cause" : "bridge", NULL, bridge->kept,
                 "That tensor was kept by %s()", op_of(bridge->kept));
  error_add_site(error, "bridge", bridge->name, bridge->stack, "That tensor was made by %s()",
                 bridge->name);
  if (next_step) {
    error_add_site(error, "freed", NULL, node->freed_by,
                   "Its graph was freed by the backward pass");
    error_set_hint(error, "gb_detach() a state that is carried to the next step, and compute "
                          "anything else inside the step.");
  }
  error_add_site(error, "use", user->name, user->stack, "It is used again by %s()", user->name);
  return false;
}
