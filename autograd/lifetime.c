/* The calls that carry a tensor out of its scope. Its node notes them, because carrying a graph
 * into the next step is how old graphs come to be reached again, or to pile up. */
#include "autograd/api.h"
#include "autograd/leaf.h"

static gb_tensor *note_kept(gb_tensor *handle, bool even_before_backward) {
  const Tensor *x = handle_find(handle);
  Node *node = x ? x->node : NULL;
  if (node && !leaf_of_node(node) && (even_before_backward || (node->run_in && !node->kept)))
    STORE_RELAXED(node->kept, current_stack());
  return handle;
}

PUBLIC(gb_tensor *, retain, TAKES(gb_tensor *x), note_kept(scope_retain(x), true))
PUBLIC(gb_tensor *, scope_close_keeping, TAKES(gb_scope scope, gb_tensor *result),
       note_kept(scope_close_keeping(scope, result), false))
