/* An in-place op is recorded as an ordinary one from the old x to the new, which happen to share
 * memory. Everything that can fail comes before the write. */
#include "autograd/api.h"
#include "autograd/leaf.h"
#include "autograd/record.h"
#include "autograd/trace.h"

static bool refuse(const Tensor *x, const char *why, const char *hint) {
  gb_error *error = REJECT(GB_ERR_IN_PLACE, "%s", why);
  blame_operand(error, x, "target");
  error_set_hint(error, "%s", hint);
  return false;
}

bool check_writable(const Tensor *x, bool recording) {
  const Tensor *root = x->base ? x->base : x;
  if (overlaps_itself(x) || (recording && overlaps_itself(root)))
    return refuse(x, "several of the target's elements share one place in memory.",
                  "write to a gb_clone() of an expanded tensor.");
  if (recording && leaf_of_node(root->node))
    return refuse(x, "a parameter cannot be changed in place while a graph is being recorded.",
                  "write under GB_NO_GRAD_GUARD, or to gb_detach() of the parameter.");
  if (recording && x->untracked_view)
    return refuse(x, "the target is a view that was made while no graph was being recorded.",
                  "make the view and write to it on the same side of the no-grad region.");
  return true;
}

static bool check_operand(const Op *op, Tensor *x, Tensor *y, gb_dtype *dtype) {
  *dtype = x->dtype;
  if (y != ABSENT && !broadcasts_to(&y->shape, &x->shape))
    return FAIL_PAIR(GB_ERR_SHAPE, y, "operand", x, "target",
                     "shape %s does not broadcast to the target's %s.", SHAPE_TEXT(y->shape),
                     SHAPE_TEXT(x->shape));
  if (op->assigns || x->is_scalar) return true;
  if (!elementwise_type(op, y == ABSENT ? 1 : 2, (Tensor *[]){x, y}, dtype)) return false;
  if (*dtype == x->dtype || is_float(x->dtype)) return true;
  return FAIL_PAIR(GB_ERR_DTYPE, x, "target", y, "operand",
                   "the result is %s, which the %s target cannot hold.", dtype_name(*dtype),
                   dtype_name(x->dtype));
}

void record_write(const Op *op, Tensor *x, double written, int count, Tensor *const *inputs) {
  Storage *storage = x->storage;
  double untouched = fills_storage(x) ? 0 : storage->bound;
  storage->bound = written;
  if (!bound_is_small(written) && settings.check_nan_inf)
    trace_if_non_finite(op, x, no_constants, count, inputs);
  storage->bound = bound_max(storage->bound, untouched);
  if (isfinite(storage->bound)) {
    counted_release(storage->trace);
    storage->trace = NULL;
  }
}

static void write_values(const Op *op, Tensor *x, const Map *map, Tensor *const *recorded) {
  Storage *storage = x->storage;
  double written = op->assigns ? copy_into(x, map->inputs[1]) : map_into(x, map);
  storage_note_write(storage, map->inputs[0]->made);
  if (op->assigns) storage->source = recorded[1]->storage->source;
  if (x->node && output_edge(x->node)) { /* what it saved is the value just written */
    output_edge(x->node)->version = storage->version;
    storage->saved = true;
  }
  record_write(op, x, written, map->count, recorded);
}

bool elementwise_in_place(const Op *op, Tensor *x, Tensor *y) {
  gb_dtype dtype;
  if (!x || !y) return false;
  Tensor *root = x->base ? x->base : x;
  bool recording =
      !grad_state.no_grad && is_float(x->dtype) &&
      (requires_grad(x) || requires_grad(y) || (x->untracked_view && requires_grad(root)));
  if (!check_writable(x, recording) || !check_operand(op, x, y, &dtype)) return false;

  if (y->storage == x->storage) y = op_clone(y);
  if (!y) return false;
  unsigned saves = (requires_grad(x) ? op->saves[0] : 0) | (requires_grad(y) ? op->saves[1] : 0);
  Tensor *old = recording && saves & SAVE(0) ? op_clone(x) : x;
  Tensor *new = old ? tensor_alias(x) : NULL;
  int count = y == ABSENT ? 1 : 2;
  Tensor *recorded[] = {old, y};
  if (!new || !storage_prepare_write(x->storage) || !trace_preserve(x) ||
      !record_history(op, new, no_constants, count, recorded))
    return false;
  Tensor *new_root = recording && x->base ? history_after_write(root, new) : new;
  if (!new_root) return false;

  write_values(op, new, &(Map){op->kernel, dtype, count, (Tensor *[]){x, y}}, recorded);
  if (recording) {
    adopt_history(x, new);
    adopt_history(root, new_root);
    x->epoch = ++root->epoch;
  } else if (!x->node && new->cut) {
    x->cut = new->cut;
  }
  return true;
}
