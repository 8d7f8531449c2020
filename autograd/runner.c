/* Runs each node's derivative in turn. Whatever goes wrong in one is wrapped with that node. */
#include "autograd/blame.h"
#include "autograd/checkpoint.h"
#include "autograd/core_ops.h"
#include "autograd/hook.h"
#include "autograd/pass.h"
#include "tensor/scope.h"

static Entry *target_of(const Backprop *b, int input) {
  return &b->pass->entries.items[b->targets[input]];
}

const gb_shape *input_shape(const Backprop *b, int input) {
  return &b->node->edges[input].node->shape;
}

Tensor *saved(const Backprop *b, int which) {
  Node *node = b->node;
  const Edge *edge = &node->edges[which == OUTPUT ? node->input_count : (uint32_t)which];
  return edge->saved && !b->pass->record ? edge->saved : saved_alias(node, edge, true);
}

/* A sum that might turn non-finite is made out of place, where it leaves a trace. */
static bool may_add_in_place(const Pass *pass, const Tensor *sum, double bound) {
  return sum && !pass->record && sum->contiguous && is_exclusive(sum) &&
         (bound_is_small(sum->storage->bound + bound) || !settings.check_nan_inf);
}

Tensor *gradient_so_far(Backprop *b, int input, double bound) {
  Tensor *sum = target_of(b, input)->grad;
  if (!may_add_in_place(b->pass, sum, bound) || sum->dtype != b->grad->dtype) return NULL;
  sum->storage->bound = isnan(bound) ? BOUND_UNKNOWN : sum->storage->bound + bound;
  return sum;
}

ALWAYS_INLINE bool accumulate(const Pass *pass, Entry *entry, Tensor *grad) {
  Tensor *sum = entry->grad;
  if (may_add_in_place(pass, sum, grad->storage->bound)) {
    sum->storage->bound = add_into(sum, grad);
    return true;
  }
  if (sum && !(grad = op_add(sum, grad))) return false;
  entry->grad = tensor_use(grad);
  tensor_unuse(sum);
  return true;
}

__attribute__((always_inline)) inline bool give_gradient(Backprop *b, int input, Tensor *grad) {
  if (!grad) return false;
  if (grad == ABSENT || !wants_gradient(b, input)) return true;
  Entry *target = target_of(b, input);
  const Node *node = target->node;
  if (UNLIKELY(!same_shape(&grad->shape, &node->shape))) {
    if (!b->node->op->broadcasts || !broadcasts_to(&node->shape, &grad->shape))
      return blame_bad_gradient(grad, node, "a derivative");
    grad = op_sum_to(grad, &node->shape);
  }
  if (grad && UNLIKELY(grad->dtype != node->dtype || grad->is_scalar))
    grad = op_cast(grad, node->dtype);
  return grad && accumulate(b->pass, target, grad);
}

inline bool check_saved(Node *node) {
  if (!node->has_saved) return true;
  if (UNLIKELY(node->checkpoint) && !restore_saved(node)) return false;
  if (UNLIKELY(node->freed))
    return blame_freed_graph(node, grad_state.running->pass->root, grad_state.running->pass->stack);
  for (uint32_t i = 0; i < node->edge_count; i++) {
    const Edge *edge = &node->edges[i];
    if (edge->saved && UNLIKELY(edge->saved->storage->version != edge->version))
      return blame_changed_value(node, edge);
  }
  return true;
}

static bool differentiate(Backprop *b) {
  if (!check_saved(b->node)) return false;
  for (int i = 0; i < (int)b->node->input_count && !b->finished; i++)
    if (wants_gradient(b, i) && !give_gradient(b, i, b->node->op->derivative(b, i))) return false;
  return true;
}

static bool run_entry(Pass *pass, Entry *entry) {
  Node *node = entry->node;
  Call *call = this_thread.call;
  Backprop b = {node,
                node_attrs(node),
                entry->grad,
                .recording = pass->record,
                .pass = pass,
                .call = call,
                .targets = pass->targets.items + entry->first_target};
  call->stack =
      pass->record && pass->stack ? capture_induced(pass->stack, node->stack) : node->stack;
  grad_state.running = &b;
  size_t mark = scope_mark();
  bool succeeded = !node->hooks || run_hooks(&b);
  if (succeeded && b.grad != entry->grad) {
    tensor_unuse(entry->grad);
    entry->grad = tensor_use(b.grad);
  }
  /* A goal's gradient is also a result, so the derivative must not take it for its own. */
  Tensor *result = entry->is_goal ? tensor_use(entry->grad) : NULL;
  succeeded = succeeded && (!entry->propagates || differentiate(&b));
  if (result) tensor_unuse(result);
  scope_rewind(mark);
  counted_release(b.trace);
  if (!succeeded) blame_node(error_of_this_call(), node);
  return succeeded;
}

ALWAYS_INLINE void spend(const Pass *pass, Node *node) {
  if (pass->number && !node->run_in) STORE_RELAXED(node->run_in, pass->number);
  if (node->has_saved && !pass->retain_graph) node_free_saved(node, pass->stack);
}

/* Asks for the node after next, and for what the next one saved. */
ALWAYS_INLINE void look_ahead(const Pass *pass, const Entry *entry) {
  if (entry->next == NO_ENTRY) return;
  const Entry *next = &pass->entries.items[entry->next];
  if (next->next != NO_ENTRY) prefetch_object(pass->entries.items[next->next].node, 256);
  for (uint32_t i = 0; next->node->has_saved && i < MIN(next->node->edge_count, 2); i++)
    prefetch_object(next->node->edges[i].saved, 128);
}

bool pass_run(Pass *pass, Tensor *seed) {
  GradState outer = grad_state;
  grad_state.no_grad = !pass->record;
  pass->entries.items[pass->first].grad = tensor_use(seed);
  bool succeeded = true;
  while (succeeded && pass->first != NO_ENTRY) {
    Entry *entry = &pass->entries.items[pass->first];
    look_ahead(pass, entry);
    if (entry->grad) succeeded = run_entry(pass, entry);
    if (!entry->is_goal) {
      tensor_unuse(entry->grad);
      entry->grad = NULL;
    }
    spend(pass, entry->node);
    pass->first = entry->next;
  }
  grad_state = outer;
  this_thread.call->stack = pass->stack;
  return succeeded;
}

void pass_end(Pass *pass) {
  for (uint32_t i = pass->first; i != NO_ENTRY; i = pass->entries.items[i].next)
    spend(pass, pass->entries.items[i].node);
  for (size_t i = 0; i < pass->entries.count; i++)
    if (pass->entries.items[i].grad) tensor_unuse(pass->entries.items[i].grad);
  VECTOR_FREE(pass->entries);
  VECTOR_FREE(pass->targets);
}
