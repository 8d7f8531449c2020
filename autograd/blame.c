#include "autograd/blame.h"

#include "autograd/leaf.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void blame_node_named(gb_error *error, const char *op_name, StackId stack) {
  if (!error || *error->node) return;
  format_node_name(error->node, op_name);
  error->forward = stack;
  for (int i = 0; i < error->site_count; i++)
    if (stack && error->sites[i].stack == stack) return;
  error_add_site(error, "node", op_name, stack, "%s was made", error->node);
}

void blame_node(gb_error *error, const Node *node) {
  blame_node_named(error, node->name, node->stack);
}

void blame_pass(gb_error *error, const Node *root, uint64_t number) {
  if (!error) return;
  blame_node(error, root);
  size_t used = strlen(error->message);
  snprintf(error->message + used, MESSAGE_SIZE - used, " No gradient was changed.");
  if (error->level > 0)
    error_add_site(error, "backward", NULL, error->caller, "Backward pass %" PRIu64 " was started",
                   number);
}

bool blame_changed_value(const Node *node, const Edge *edge) {
  const Tensor *value = edge->saved;
  const Storage *storage = value->storage;

  const Leaf *leaf = leaf_of_node(edge->node);
  char what[NAME_SIZE + 32];
  if (leaf)
    snprintf(what, sizeof what, "the parameter \"%.80s\"", leaf->name);
  else
    snprintf(what, sizeof what, edge->is_output ? "its result" : "an input");

  gb_error *error = RAISE(GB_ERR_SAVED_VALUE_CHANGED,
                          "%s() saved %s %s for backward, and that was changed afterwards.",
                          node->name, what, SHAPE_TEXT(value->shape));
  const Write *first = storage_write_after(storage, edge->version);
  const Write *write = first ? first : &storage->log->latest;
  error_set_reason(error, "%s() %s; it is at version %" PRIu64 ", and was saved at %" PRIu64 ".",
                   write->op, first ? "overwrote it" : "was the last to write to it",
                   storage->version, edge->version);
  error_add_site(error, "cause", write->op, write->stack, "It was overwritten by %s()", write->op);
  error_set_hint(error, strcmp(write->op, "optim_step") == 0
                            ? "run every backward pass that uses these weights before the step."
                            : "use the op that is not in place, or write to a gb_clone().");
  return false;
}

bool blame_freed_graph(const Node *node) {
  gb_error *error =
      RAISE(GB_ERR_GRAPH_FREED,
            "the values that %s() saved were freed by an earlier backward pass.", node->name);
  error_add_site(error, "cause", NULL, node->freed_by, "The graph was freed by the backward pass");
  error_set_hint(error, "gb_detach() a tensor that is carried from one step to the next; for two "
                        "losses of one step, set retain_graph in the first pass.");
  return false;
}

bool blame_bad_gradient(const Tensor *grad, const Node *target, const char *from) {
  gb_error *error = RAISE(GB_ERR_BAD_GRADIENT, "%s gave a gradient of %s %s for a tensor of %s %s.",
                          from, dtype_name(grad->dtype), SHAPE_TEXT(grad->shape),
                          dtype_name(target->dtype), SHAPE_TEXT(target->shape));
  if (grad->made)
    error_add_site(error, "cause", NULL, grad->made, "The gradient was made by %s()",
                   stack_get(grad->made)->op);
  return false;
}

bool blame_unused_input(const Tensor *y, const Tensor *x) {
  gb_error *error = REJECT(GB_ERR_NO_GRADIENT, "the output does not depend on the input %s.",
                           SHAPE_TEXT(x->shape));
  blame_operand(error, x, "input");
  blame_operand(error, y, "output");
  return false;
}

bool blame_no_graph(const Tensor *x, const char *name) {
  gb_error *error = REJECT(GB_ERR_NO_GRADIENT, "the %s does not depend on any parameter.", name);
  if (x->cut)
    error_add_site(error, "cause", NULL, x->cut, "Its path to a parameter was cut by %s()",
                   stack_get(x->cut)->op);
  blame_operand(error, x, name);
  return false;
}

bool blame_not_a_parameter(const Tensor *x) {
  gb_error *error =
      REJECT(GB_ERR_NO_GRADIENT, "the tensor %s is not a parameter, so it stores no gradient.",
             SHAPE_TEXT(x->shape));
  blame_operand(error, x, "tensor");
  error_set_hint(error, "make it with gb_param(), as the last step of its initialisation.");
  return false;
}

bool blame_missing_gradient(const Tensor *param) {
  gb_error *error = REJECT(
      GB_ERR_NO_GRADIENT,
      "\"%s\" has no gradient: no backward pass has reached it since it was made or cleared.",
      leaf_of_node(param->node)->name);
  blame_operand(error, param, "parameter");
  return false;
}
