/* The user's own code on a tensor's memory. The pointer lasts only for a callback, so that the
 * library knows when a write has happened. */
#include "autograd/callback.h"
#include "ops/ops.h"

static bool read_memory(Tensor *x, gb_memory_reader reader, void *user) {
  if (!x) return false;
  if (!reader) return FAIL(GB_ERR_ARGUMENT, "the reader is NULL.");
  /* The alias keeps the memory, whatever the callback releases. */
  if (!(x = as_contiguous(tensor_alias(x), x->dtype))) return false;
  Callback callback;
  callback_enter(&callback, grad_state.no_grad);
  gb_status status = reader(x->data, (size_t)x->numel, user);
  return callback_leave(&callback, status == GB_OK, "a reader of a tensor's memory");
}
PUBLIC_STATUS(read_memory, TAKES(gb_tensor *x, gb_memory_reader reader, void *user),
              read_memory(handle_resolve(x), reader, user))

static const Op write_op = {"write_memory"};

/* It counts as a write both before and after, in case the callback has an op save the tensor. */
static bool write_memory(Tensor *x, gb_memory_writer writer, void *user) {
  if (!x) return false;
  if (!writer) return FAIL(GB_ERR_ARGUMENT, "the writer is NULL.");
  if (!check_writable(x, false)) return false;
  if (!grad_state.no_grad && requires_grad(x->base ? x->base : x)) {
    gb_error *error =
        REJECT(GB_ERR_IN_PLACE, "the tensor needs a gradient, which cannot follow a direct write.");
    error_set_hint(error, "write under GB_NO_GRAD_GUARD, or to gb_detach() of the tensor.");
    return false;
  }
  Tensor *target = tensor_alias(x), *flat = as_contiguous(target, x->dtype);
  if (!flat || !storage_prepare_write(target->storage) || !trace_preserve(target)) return false;
  Storage *storage = target->storage;
  StackId through = x->made;
  storage_note_write(storage, through);
  if (is_float(target->dtype)) storage->bound = bound_max(storage->bound, BOUND_UNKNOWN);

  Callback callback;
  callback_enter(&callback, grad_state.no_grad);
  gb_status status = writer(flat->data, (size_t)flat->numel, user);
  bool succeeded = callback_leave(&callback, status == GB_OK, "a writer of a tensor's memory");
  if (target->dtype == GB_BOOL)
    for (int64_t i = 0; i < flat->numel; i++) flat->data[i] = (char)(flat->data[i] != 0);
  if (flat != target) copy_into(target, flat);
  storage_note_write(storage, through);
  record_write(&write_op, target, is_float(target->dtype) ? BOUND_UNKNOWN : 0, 0, NULL);
  return succeeded;
}
PUBLIC_STATUS(write_memory, TAKES(gb_tensor *x, gb_memory_writer writer, void *user),
              write_memory(arg(x), writer, user))
