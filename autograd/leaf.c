#include "autograd/leaf.h"

#include "autograd/api.h"
#include "autograd/blame.h"
#include "autograd/record.h"
#include "callstack/thread.h"

#include <string.h>

enum { MAX_NAME_BYTES = 4096 };

static void destroy_leaf(void *attrs) {
  tensor_unuse(((Leaf *)attrs)->grad);
  counted_release(((Leaf *)attrs)->log);
}

const Op leaf_op = {"param", .moves = true, .feeds = feeds_pointwise,
                    .destroy_attrs = destroy_leaf};

Tensor *param_new(const char *name, Tensor *initial) {
  if (!initial) return NULL;
  if (!name) return FAIL(GB_ERR_ARGUMENT, "the name is NULL.");
  size_t name_size = strnlen(name, MAX_NAME_BYTES + 1) + 1;
  if (name_size > MAX_NAME_BYTES + 1)
    return FAIL(GB_ERR_ARGUMENT, "the name is past the limit of %d bytes.", MAX_NAME_BYTES);
  if (!require_float(initial, "initial value")) return NULL;

  Tensor *param = tensor_copy(initial, initial->dtype);
  if (!param || !(param->node = node_new(&leaf_op, param, 0, false, sizeof(Leaf) + name_size)))
    return NULL;
  param->is_scalar = initial->is_scalar;
  param->node->name = leaf_op.name;
  Leaf *leaf = node_attrs(param->node);
  memset(leaf, 0, sizeof *leaf);
  memcpy(leaf->name, name, name_size);
  record_values(&leaf_op, param, NULL, TENSORS(initial));
  leaf->began_huge = !(param->storage->bound < HUGE_WEIGHT) && !(tensor_scan(param) < HUGE_WEIGHT);
  tensor_share(param); /* weights are what threads most often have in common */
  return param;
}

Leaf *require_leaf(const Tensor *x) {
  if (!x) return NULL;
  Leaf *leaf = leaf_of_node(x->node);
  if (!leaf) blame_not_a_parameter(x);
  return leaf;
}

/* The lock orders these against another thread's backward pass through the same parameter. */

void leaf_clear_gradient(Leaf *leaf) {
  if (!leaf) return;
  StackId stack = current_stack();
  lock(LOCK_GRAPH);
  Tensor *old = leaf->grad;
  leaf->grad = NULL;
  if (old) {
    leaf->cleared_in = graph_counts.passes;
    leaf->cleared_by = stack;
  }
  unlock(LOCK_GRAPH);
  tensor_unuse(old);
}

static Tensor *stored_gradient(const Tensor *param) {
  const Leaf *leaf = require_leaf(param);
  if (!leaf) return NULL;
  lock(LOCK_GRAPH);
  bool exists = leaf->grad;
  Tensor *alias = exists ? tensor_alias(leaf->grad) : NULL;
  unlock(LOCK_GRAPH);
  if (!exists) blame_missing_gradient(param);
  return alias;
}

static bool has_gradient(const Tensor *x) {
  const Leaf *leaf = x ? leaf_of_node(x->node) : NULL;
  lock(LOCK_GRAPH);
  bool exists = leaf && leaf->grad;
  unlock(LOCK_GRAPH);
  return exists;
}

PUBLIC_OP(param, TAKES(const char *name, gb_tensor *initial), param_new(name, arg(initial)))
PUBLIC_OP(grad, TAKES(gb_tensor *param), stored_gradient(arg(param)))
PUBLIC(bool, has_grad, TAKES(gb_tensor *param), has_gradient(handle_resolve(param)))
PUBLIC(void, zero_grad, TAKES(gb_tensor *param),
       leaf_clear_gradient(require_leaf(handle_resolve(param))))
