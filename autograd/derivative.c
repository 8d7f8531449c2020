/* gb_derivative(): a pass that stores nothing, frees nothing, and is itself recorded. */
#include "autograd/derivative.h"

#include "autograd/blame.h"
#include "autograd/callback.h"
#include "autograd/pass.h"

static bool check_reached(const Pass *pass, const Tensor *y, TensorList xs, const uint32_t *goals) {
  for (int i = 0; i < xs.count; i++)
    if (!pass->entries.items[goals[i]].visited) return blame_unused_input(y, xs.items[i]);
  return true;
}

/* Copies, since two gradients may share memory, or be broadcast. */
static bool collect(const Pass *pass, int count, const uint32_t *goals, Tensor **results) {
  for (int i = 0; i < count; i++) {
    const Entry *entry = &pass->entries.items[goals[i]];
    results[i] =
        entry->grad ? op_clone(entry->grad) : tensor_zeros(entry->node->dtype, &entry->node->shape);
    if (!results[i]) return false;
  }
  return true;
}

bool derivatives(Tensor *y, TensorList xs, bool allow_unused, Tensor **results) {
  if (!y || !xs.items) return false;
  if (xs.count == 0) return FAIL(GB_ERR_ARGUMENT, "the list of inputs is empty.");
  for (int i = 0; i < xs.count; i++) {
    if (!xs.items[i]) return false;
    if (!requires_grad(xs.items[i])) return blame_no_graph(xs.items[i], "input");
  }
  if (!requires_grad(y)) return blame_no_graph(y, "output");
  uint32_t *goals = scoped_pointers(xs.count);
  Tensor *seed = goals ? checked_seed(y, ABSENT) : NULL;
  if (!seed) return false;

  Node *root = counted_ref(y->node);
  Pass pass = {.retain_graph = true, .record = !grad_state.no_grad, .stack = current_stack()};
  bool planned = pass_plan(&pass, root, xs.count, xs.items, goals) &&
                 (allow_unused || check_reached(&pass, y, xs, goals));
  bool succeeded = planned && pass_run(&pass, seed) && collect(&pass, xs.count, goals, results);
  pass_end(&pass);
  if (planned && !succeeded) blame_pass(error_of_this_call(), root, 0);
  counted_release(root);
  return succeeded;
}

static Tensor *derivative(Tensor *y, Tensor *x) {
  Tensor *result = NULL;
  return derivatives(y, (TensorList){1, &x}, false, &result) ? result : NULL;
}
PUBLIC_OP(derivative, TAKES(gb_tensor *y, gb_tensor *x), derivative(arg(y), arg(x)))

static bool several_derivatives(gb_tensor *y, gb_list xs, gb_tensor **out) {
  if (!out) return FAIL(GB_ERR_ARGUMENT, "the output array is NULL.");
  size_t mark = scope_mark();
  TensorList inputs = list_arg(xs);
  Tensor **results = inputs.items ? scoped_pointers(inputs.count) : NULL;
  bool succeeded = results && derivatives(arg(y), inputs, false, results);
  for (size_t i = 0; i < xs.count && xs.count <= MAX_LIST_LENGTH; i++)
    out[i] = succeeded ? handle_of(results[i]) : NULL;
  scope_rewind_keeping_last(mark, succeeded ? xs.count : 0);
  return succeeded;
}
PUBLIC(gb_status, derivatives, TAKES(gb_tensor *y, gb_list xs, gb_tensor **out),
       status_of(several_derivatives(y, xs, out)))
