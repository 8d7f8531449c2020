#include "autograd/callback.h"

#include "autograd/pass.h"
#include "autograd/trace.h"

gb_list publish_list(TensorList tensors) {
  gb_tensor **handles = scoped_pointers(tensors.count);
  for (int i = 0; handles && i < tensors.count; i++)
    handles[i] = tensors.items[i] == ABSENT ? GB_NONE : handle_of(tensors.items[i]);
  return (gb_list){(size_t)tensors.count, handles};
}

Tensor *call_block(Block block, TensorList inputs, void *user, bool no_grad, const char *what) {
  gb_list handles = publish_list(inputs);
  if (!handles.items) return NULL;
  Callback callback;
  callback_enter(&callback, no_grad);
  /* A recomputation repeats the forward pass, and is no part of the derivative that needs it. */
  this_thread.running.stack = callback.running.stack;
  gb_tensor *result = block(handles, user);
  return callback_leave(&callback, result, what) ? arg(result) : NULL;
}

/* Left alone, it would bear the forward call's stack, and reports would take it for that result. */
Tensor *gradient_for_user(const Backprop *b) {
  Tensor *copy = op_clone(b->grad);
  if (copy) copy->made = copy->storage->made = copy->storage->source = b->pass->stack;
  return copy;
}

Tensor *accept_gradient(Tensor *grad, const Node *target, const StackId *hook) {
  Tensor *cast = op_cast(grad, target->dtype), *copy = op_clone(cast);
  Trace *first = trace_of(cast == grad ? copy : cast);
  if (UNLIKELY(first)) {
    first->origin = hook ? FROM_HOOK : FROM_CUSTOM_BACKWARD;
    first->hook = hook ? *hook : 0;
  }
  return copy;
}
