/* gb_backward(): a pass whose gradients are stored, all of them or none. */
#include "autograd/api.h"
#include "autograd/blame.h"
#include "autograd/leaf.h"
#include "autograd/pass.h"
#include "callstack/thread.h"

#define FOR_GOALS(entry, pass)                                         \
  for (Entry *entry = (pass)->entries.items;                           \
       entry < (pass)->entries.items + (pass)->entries.count; entry++) \
    if (entry->is_goal && entry->grad)

/* Turns the entry's gradient into the parameter's next one: the old one added, and its own memory.
 */
static bool prepare_gradient(const Pass *pass, Entry *entry) {
  Tensor *old = leaf_of_node(entry->node)->grad, *grad = entry->grad;
  bool ready = !old && grad->contiguous && is_exclusive(grad) && fills_storage(grad);
  if (!ready) {
    this_thread.call->stack = entry->node->stack;
    grad = old ? op_add(old, grad) : op_clone(grad);
    if (!grad) return false;
    tensor_unuse(entry->grad);
    entry->grad = tensor_use(grad);
  }
  return !settings.check_nan_inf || is_finite(grad) ||
         blame_non_finite_gradient(grad, entry->node, pass->root);
}

static bool commit(Pass *pass, double loss) {
  bool no_grad = grad_state.no_grad, prepared = true;
  grad_state.no_grad = true;
  lock(LOCK_GRAPH);
  FOR_GOALS (entry, pass) {
    if (prepared && !(prepared = prepare_gradient(pass, entry)))
      blame_node(error_of_this_call(), entry->node);
  }
  FOR_GOALS (entry, pass) {
    if (!prepared) break;
    Leaf *leaf = leaf_of_node(entry->node);
    Tensor *old = leaf->grad;
    tensor_share(leaf->grad = entry->grad);
    entry->grad = old;
    leaf->loss = loss;
    STORE_RELAXED(entry->node->cut, 0);
  }
  unlock(LOCK_GRAPH);
  grad_state.no_grad = no_grad;
  return prepared;
}

Tensor *checked_seed(const Tensor *y, Tensor *seed) {
  if (seed == ABSENT && y->numel == 1) return tensor_full(y->dtype, &y->shape, 1);
  if (seed == ABSENT) {
    gb_error *error =
        REJECT(GB_ERR_SHAPE, "the tensor to differentiate must have one element, but has shape %s.",
               SHAPE_TEXT(y->shape));
    blame_operand(error, y, "tensor");
    error_set_hint(error, "reduce it with gb_sum() or gb_mean().");
    return NULL;
  }
  if (!same_shape(&seed->shape, &y->shape))
    return FAIL_PAIR(GB_ERR_SHAPE, seed, "seed", y, "output",
                     "the seed gradient has shape %s, but the output has %s.",
                     SHAPE_TEXT(seed->shape), SHAPE_TEXT(y->shape));
  return require_float(seed, "seed") ? op_cast(tensor_alias(seed), y->dtype) : NULL;
}

static bool backward(Tensor *y, Tensor *given_seed, gb_backward_options options) {
  if (!y || !given_seed) return false;
  if (!requires_grad(y)) return blame_no_graph(y, "loss");
  Tensor *seed = checked_seed(y, given_seed);
  if (!seed) return false;

  uint32_t number = ++graph_counts.passes;
  double loss = given_seed == ABSENT ? element_value(y->dtype, y->data, 0) : NAN;
  Node *root = counted_ref(y->node); /* a callback might release y */
  Pass pass = {.number = number, .retain_graph = options.retain_graph, .stack = current_stack()};
  bool succeeded = pass_plan(&pass, root, 0, NULL, NULL);
  if (succeeded && given_seed == ABSENT && settings.check_nan_inf && !isfinite(loss))
    succeeded = blame_non_finite_loss(y);
  succeeded = succeeded && pass_run(&pass, seed) && commit(&pass, loss);
  pass_end(&pass);
  if (!succeeded) {
    graph_counts.failed = number;
    blame_pass(error_of_this_call(), root, number);
  }
  counted_release(root);
  watch_for_pile_up();
  return succeeded;
}

PUBLIC_STATUS(backward, TAKES(gb_tensor *loss),
              backward(arg(loss), ABSENT, (gb_backward_options){0}))
PUBLIC_STATUS(backward_with, TAKES(gb_tensor *loss, gb_backward_options options),
              backward(arg(loss), ABSENT, options))
PUBLIC_STATUS(backward_from, TAKES(gb_tensor *y, gb_tensor *seed, gb_backward_options options),
              backward(arg(y), optional_arg(seed), options))
