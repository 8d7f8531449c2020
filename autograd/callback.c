#include "autograd/callback.h"

#include "autograd/blame.h"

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
  gb_tensor *result = block(handles, user);
  return callback_leave(&callback, result, what) ? arg(result) : NULL;
}

Tensor *accept_gradient(gb_tensor *handle, const Node *target, const char *from) {
  Tensor *grad = arg(handle);
  if (!grad) return NULL;
  if (same_shape(&grad->shape, &target->shape) && (grad->dtype == target->dtype || grad->is_scalar))
    return op_clone(op_cast(grad, target->dtype));
  blame_bad_gradient(grad, target, from);
  return NULL;
}
