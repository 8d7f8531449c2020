/* What every failure of a pass gets: its node, its pass, and a drawing. */
#include "autograd/blame.h"
#include "autograd/blame/draw.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *format_number(char *buffer, double value) {
  if (isfinite(value)) sprintf(buffer, "%g", value + 0.0);
  return isfinite(value) ? buffer : isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf";
}

void blame_node_named(gb_error *error, const char *op_name, StackId stack, const Node *node) {
  if (!error || *error->node) return;
  format_node_name(error->node, op_name);
  error->forward = stack;
  error->cause_node = node;
  for (int i = 0; i < error->site_count; i++)
    if (stack && error->sites[i].stack == stack) return;
  error_add_site(error, "node", op_name, stack, "%s was made", error->node);
}

void blame_node(gb_error *error, const Node *node) {
  blame_node_named(error, node->name, node->stack, node);
}

void blame_pass(gb_error *error, Node *root, uint64_t number) {
  if (!error) return;
  blame_node(error, root);
  error->drawing =
      draw_graph(root, error->cause_node, error->failure_node ? error->failure_node : root);
  if (number == 0) return;
  size_t used = strlen(error->message);
  bool ended = used && strchr(".!?", error->message[used - 1]); /* gb_fail()'s text may not be */
  snprintf(error->message + used, MESSAGE_SIZE - used, "%s No gradient was changed.",
           ended ? "" : ".");
  if (error->level > 0)
    error_add_site(error, "backward", NULL, error->caller, "Backward pass %" PRIu64 " was started",
                   number);
}

bool blame_bad_gradient(const Tensor *grad, const Node *target, const char *from) {
  gb_error *error = RAISE(GB_ERR_BAD_GRADIENT, "%s gave a gradient of %s %s for a tensor of %s %s.",
                          from, dtype_name(grad->dtype), SHAPE_TEXT(grad->shape),
                          dtype_name(target->dtype), SHAPE_TEXT(target->shape));
  error_add_site(error, "cause", NULL, grad->made, "The gradient was made by %s()",
                 op_of(grad->made));
  error_set_hint(error, "%s",
                 same_shape(&grad->shape, &target->shape)
                     ? "a gradient has the type of its tensor; convert it with gb_cast()."
                     : "a gradient has the shape of its tensor; sum over what was broadcast.");
  return false;
}
