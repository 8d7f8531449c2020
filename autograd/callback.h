/* Running the user's code from inside the library. */
#pragma once

#include "autograd/api.h"
#include "autograd/node.h"
#include "callstack/crash.h"

typedef struct {
  CallbackGuard guard;
  ScopeFence fence;
  bool no_grad;
  RunningNode running;
} Callback;

/* These two are inlined because callback_begin() marks the frame that calls it. Whatever the
 * callback made stays in scope until the caller rewinds. */
ALWAYS_INLINE void callback_enter(Callback *callback, bool no_grad) {
  callback->fence = scope_fence();
  callback->no_grad = grad_state.no_grad;
  grad_state.no_grad = no_grad;
  callback->running = this_thread.running;
  const Backprop *b = current_derivative();
  if (b) {
    StackId stack = b->node->stack;
    this_thread.running = (RunningNode){
        stack, settings.crash_handler ? crash_prepare(NODE_NAME(b->node->name), stack) : NULL};
  }
  callback_begin(&callback->guard);
}

ALWAYS_INLINE bool callback_leave(const Callback *callback, bool succeeded, const char *what) {
  grad_state.no_grad = callback->no_grad;
  this_thread.running = callback->running;
  scope_unfence(callback->fence);
  return callback_end(&callback->guard, succeeded, what);
}

/* Calls a function of the shape that checkpoints and gradient checks take. */
typedef gb_tensor *(*Block)(gb_list inputs, void *user);
Tensor *call_block(Block block, TensorList inputs, void *user, bool no_grad, const char *what);

/* Handles for the user. `items` is NULL on failure. */
gb_list publish_list(TensorList tensors);

/* A copy of the node's gradient, which may also be on its way to other nodes. */
Tensor *gradient_for_user(const Backprop *b);

static inline bool gradient_fits(const Tensor *grad, const Node *target) {
  return same_shape(&grad->shape, &target->shape) &&
         (grad->dtype == target->dtype || grad->is_scalar);
}

/* A copy of a gradient that fits, since the user may write to it again. `hook` is where the hook
 * that returned it was registered; NULL stands for a custom backward. */
Tensor *accept_gradient(Tensor *grad, const Node *target, const StackId *hook);
