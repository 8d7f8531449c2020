/* There is no path between a loss and a parameter. */
#include "autograd/blame.h"
#include "autograd/blame/graph.h"
#include "autograd/leaf.h"

#include <string.h>

static void explain_cut(gb_error *error, StackId cut) {
  const char *op = op_of(cut);
  if (strcmp(op, "set_grad_enabled") == 0) {
    error_set_reason(error, "a part of the path was computed while no graph was being recorded.");
    error_add_site(error, "cause", NULL, cut, "The no-grad region began");
    error_set_hint(error, "end the region before the forward pass.");
    return;
  }
  bool detached = strcmp(op, "detach") == 0;
  error_set_reason(
      error, detached ? "%s() cut the path." : "%s() cut the path: its result has no derivative.",
      op);
  error_add_site(error, "cause", NULL, cut, "The path was cut by %s()", op);
  error_set_hint(error, "%s",
                 detached ? "detach only what should count as a constant."
                          : "use a smooth stand-in, such as a softmax for an argmax or a sigmoid "
                            "for a comparison.");
}

/* The newest cut of a live graph that `target` lies behind, or else of one that has been freed. */
static StackId cut_before(const Node *target) {
  LiveNodes live = live_nodes();
  Graph all = {0}, behind_cuts = {0};
  StackId cut = 0;
  for (size_t i = 0; i < live.count && !cut; i++)
    FOR_VERTICES (v, graph_add(&all, live.nodes[i])) {
      if (cut || !v->node->cut || v->node->run_in || v->node == target) continue;
      graph_add(&behind_cuts, v->node);
      if (graph_find(&behind_cuts, target)) cut = v->node->cut;
    }
  graph_free(&behind_cuts);
  graph_free(&all);
  live_nodes_free(live);
  return cut ? cut : target->cut;
}

#define INPUT_HINT \
  "to differentiate by data, pass it through gb_param(), and compute the output from the result."

bool blame_no_graph(const Tensor *x, const char *name) {
  gb_error *error = REJECT(GB_ERR_NO_GRADIENT, "the %s does not depend on any parameter.", name);
  if (x->cut)
    explain_cut(error, x->cut);
  else if (x->frozen)
    error_set_reason(error, "it is a parameter, but a frozen one.");
  else
    error_set_hint(
        error,
        "what needs a gradient must come from gb_param(), unfrozen, and not by way of gb_item().");
  if (!x->frozen && strcmp(name, "input") == 0) error_set_hint(error, INPUT_HINT);
  blame_operand(error, x, name);
  return false;
}

bool blame_unused_input(const Tensor *y, const Tensor *x) {
  gb_error *error = REJECT(GB_ERR_NO_GRADIENT, "the output does not depend on the input %s.",
                           SHAPE_TEXT(x->shape));
  StackId cut = cut_before(x->node);
  if (cut)
    explain_cut(error, cut);
  else
    error_set_hint(error, INPUT_HINT);
  blame_operand(error, x, "input");
  blame_operand(error, y, "output");
  return false;
}

bool blame_not_a_parameter(const Tensor *x) {
  gb_error *error =
      REJECT(GB_ERR_NO_GRADIENT, "the tensor %s is not a parameter, so it stores no gradient.",
             SHAPE_TEXT(x->shape));
  if (x->node)
    error_set_reason(error, "it is the result of %s(), and only leaves store gradients.",
                     x->node->name);
  error_add_site(error, "cause", NULL, x->made, "The tensor was made by %s()", op_of(x->made));
  error_set_hint(error, "make gb_param() the last step of its initialisation; for a result, use "
                        "gb_derivative() or gb_hook().");
  return false;
}

bool blame_missing_gradient(const Tensor *param) {
  const Node *node = param->node;
  const Leaf *leaf = leaf_of_node(node);
  gb_error *error = REJECT(GB_ERR_NO_GRADIENT, "\"%.200s\" has no gradient.", leaf->name);
  StackId cut = 0;
  if (leaf->frozen) {
    error_set_reason(error, "it is frozen.");
  } else if (graph_counts.passes == node->born_in) {
    error_set_reason(error, "no backward pass has run since it was made.");
  } else if (leaf->cleared_in == graph_counts.passes) {
    error_set_reason(error, "it was cleared after the last backward pass.");
    error_add_site(error, "cause", NULL, leaf->cleared_by, "It was cleared by %s()",
                   op_of(leaf->cleared_by));
  } else if (graph_counts.failed == graph_counts.passes) {
    error_set_reason(error, "the last backward pass failed, and so stored nothing.");
  } else if ((cut = cut_before(node))) {
    explain_cut(error, cut);
  } else {
    error_set_reason(error, "the last backward pass did not reach it.");
    error_set_hint(error,
                   "see that the loss uses it, and not by way of gb_item() or gb_read_f32().");
  }
  blame_operand(error, param, "parameter");
  return false;
}
