#include "autograd/function.h"

#include "autograd/blame.h"
#include "autograd/callback.h"
#include "autograd/checkpoint.h"
#include "autograd/pass.h"
#include "autograd/record.h"
#include "callstack/intern.h"

THREAD_LOCAL Auditor *function_auditor;

typedef struct {
  gb_function function;
  void *user;
} Application;

struct gb_context {
  void *user;
  VECTOR(Edge) saved;       /* during forward */
  const Backprop *backprop; /* during backward */
};

/* This runs wherever the node happens to die, so its calls are to be reported as outermost ones. */
static void free_user(void *attrs) {
  const Application *application = attrs;
  if (!application->function.free_user) return;
  Call *call = this_thread.call;
  this_thread.call = NULL;
  application->function.free_user(application->user);
  this_thread.call = call;
}

static Tensor *refuse_second_derivative(Backprop *b, int input) {
  (void)input;
  gb_error *error =
      RAISE(GB_ERR_NO_GRADIENT,
            "the custom function \"%s\" has a first derivative only, but its second is needed.",
            b->node->name);
  error_add_site(error, "cause", b->node->name, b->node->stack, "It was applied");
  error_set_hint(error, "write its backward in gradblame's ops and clear first_order_only, or use "
                        "built-in ops here.");
  return NULL;
}

static const Op first_order_op = {"first_order_only", refuse_second_derivative};

/* Makes a gradient depend on all that it was computed from, by a node that fails if it is reached.
 */
static Tensor *guard_gradient(Tensor *grad, const Backprop *b) {
  Node *guard = grad ? node_new(&first_order_op, grad, 2, 0, 0) : NULL;
  if (!guard) return NULL;
  guard->name = b->node->name;
  guard->stack = b->node->stack;
  edge_connect(&guard->edges[0], b->grad);
  guard->edges[1] = (Edge){counted_ref(b->node)};
  counted_release(grad->node);
  grad->node = guard;
  return grad;
}

COLD static const char *name_callback(char *buffer, const char *which, const char *name) {
  snprintf(buffer, NOTE_SIZE, "the %s of the custom function \"%.80s\"", which, name);
  return buffer;
}
#define CALLBACK_NAME(...) name_callback((char[NOTE_SIZE]){0}, __VA_ARGS__)

COLD static bool reject_gradient(const Tensor *grad, const Node *node, int input) {
  char from[NOTE_SIZE];
  snprintf(from, sizeof from, "the backward of \"%.80s\", for input %d,", node->name, input);
  return blame_bad_gradient(grad, node->edges[input].node, from);
}

static bool accept_gradients(Backprop *b, gb_tensor *const *grads, bool guarded) {
  for (int i = 0; i < (int)b->node->input_count; i++) {
    if (grads[i] == GB_NONE || !wants_gradient(b, i)) continue;
    const Node *target = b->node->edges[i].node;
    Tensor *grad = arg(grads[i]);
    if (!grad) return false;
    if (!gradient_fits(grad, target)) return reject_gradient(grad, b->node, i);
    grad = accept_gradient(grad, target, NULL);
    if (!give_gradient(b, i, guarded ? guard_gradient(grad, b) : grad)) return false;
  }
  return true;
}

static Tensor *function_derivative(Backprop *b, int input) {
  (void)input;
  const Application *application = b->attrs;
  int count = (int)b->node->input_count;
  gb_tensor **grads = scoped_pointers(count);
  Tensor *incoming = grads ? gradient_for_user(b) : NULL;
  if (!incoming) return NULL;
  for (int i = 0; i < count; i++) grads[i] = GB_NONE;

  gb_context context = {application->user, .backprop = b};
  Callback callback;
  callback_enter(&callback, false);
  bool succeeded = application->function.backward(&context, handle_of(incoming), grads) == GB_OK;
  for (int i = 0; i < count; i++) succeeded &= grads[i] != NULL;
  b->finished = true;
  bool guarded = b->pass->record && application->function.first_order_only;
  const char *what = succeeded ? NULL : CALLBACK_NAME("backward", b->node->name);
  if (callback_leave(&callback, succeeded, what) && accept_gradients(b, grads, guarded))
    return ABSENT;
  error_add_site(error_of_this_call(), "function", b->node->name, b->node->stack,
                 "The custom function \"%.80s\" was applied", b->node->name);
  return NULL;
}

static const Op function_op = {"apply", function_derivative, .destroy_attrs = free_user};

/* Moves the saved values into a new node for `out`. One that is the result itself becomes `out`. */
static Node *function_node(gb_context *context, TensorList inputs, const Tensor *result,
                           Tensor *out) {
  Node *node = node_new(&function_op, out, (uint32_t)inputs.count, (uint32_t)context->saved.count,
                        sizeof(Application));
  if (!node) return NULL;
  bool result_is_input = false;
  for (int i = 0; i < inputs.count; i++) {
    edge_connect(&node->edges[i], inputs.items[i]);
    result_is_input |= inputs.items[i] == result;
  }
  for (size_t i = 0; i < context->saved.count; i++) {
    Edge *edge = &node->edges[node->input_count + i];
    const Edge *saved = &context->saved.items[i];
    if (saved->saved == result && !result_is_input && saved->version == result->storage->version) {
      edge_save_output(node, edge, out);
    } else {
      *edge = *saved;
      context->saved.items[i] = (Edge){0};
      node->has_saved = true;
    }
  }
  return node;
}

static uint64_t sum_of_versions(TensorList inputs) {
  uint64_t sum = 0;
  for (int i = 0; i < inputs.count; i++)
    if (requires_grad(inputs.items[i])) sum += inputs.items[i]->storage->version;
  return sum;
}

/* Forward records a graph, which is then dropped but for what lies behind the saved values: that
 * keeps higher derivatives right when it saves an intermediate result. */
static Tensor *run_forward(const gb_function *function, gb_context *context, TensorList inputs) {
  gb_list handles = publish_list(inputs);
  if (!handles.items) return NULL;
  uint64_t versions = sum_of_versions(inputs);
  Callback callback;
  callback_enter(&callback, grad_state.no_grad || function->first_order_only);
  gb_tensor *result = function->forward(context, handles);
  if (!callback_leave(&callback, result, result ? NULL : CALLBACK_NAME("forward", function->name)))
    return NULL;
  if (sum_of_versions(inputs) == versions) return arg(result);
  return FAIL(GB_ERR_IN_PLACE, "the forward of \"%s\" wrote to an input that needs a gradient.",
              function->name);
}

static Tensor *copy_without_history(Tensor *x) { return op_clone(x ? tensor_alias(x) : NULL); }

static Tensor *apply(const Application *application, gb_context *context, TensorList inputs) {
  const gb_function *function = &application->function;
  if (!inputs.items) return NULL;
  if (!function->name || !function->forward || !function->backward)
    return FAIL(GB_ERR_ARGUMENT, "a gb_function needs a name, a forward and a backward.");
  if (function_auditor)
    function_auditor->audit(function_auditor, function, inputs, application->user);
  Tensor *result = run_forward(function, context, inputs);
  Tensor *out = copy_without_history(result);
  bool tracked = false;
  for (int i = 0; i < inputs.count; i++) tracked |= requires_grad(inputs.items[i]);
  if (!out || !tracked) return out;
  if (grad_state.no_grad || !is_float(out->dtype))
    return record_cut(out, inputs.count, inputs.items), out;

  const char *name = intern_text(function->name);
  if (!name) return FAIL_NO_MEMORY(NAME_SIZE);
  if (grad_state.recorder && !recorder_reserve()) return NULL;
  if (!(out->node = function_node(context, inputs, result, out))) return NULL;
  out->node->name = name;
  Trace *trace = trace_of(out);
  if (UNLIKELY(trace)) { /* it was made before the node */
    trace->name = name;
    trace->node = out->node;
    trace->has_node = true;
  }
  *(Application *)node_attrs(out->node) = *application;
  if (grad_state.recorder) recorder_add(out->node, inputs.count, inputs.items);
  return out;
}

Tensor *apply_function(const gb_function *function, TensorList inputs, void *user) {
  if (!function) return FAIL(GB_ERR_ARGUMENT, "the function is NULL.");
  Application application = {*function, user};
  gb_context context = {user};
  Tensor *out = apply(&application, &context, inputs);
  for (size_t i = 0; i < context.saved.count; i++) edge_release(&context.saved.items[i]);
  VECTOR_FREE(context.saved);
  if (!out || !out->node) free_user(&application);
  return out;
}

PUBLIC_OP(apply, TAKES(const gb_function *function, gb_list inputs, void *user),
          apply_function(function, optional_list_arg(inputs), user))

void *gb_context_user(gb_context *context) { return context ? context->user : NULL; }

static bool save(gb_context *context, Tensor *x) {
  if (!x) return false;
  if (!context || context->backprop)
    return FAIL(GB_ERR_ARGUMENT, "it needs the context of a running forward.");
  if (!VECTOR_RESERVE(context->saved, 1)) return false;
  Edge *edge = &context->saved.items[context->saved.count++];
  edge_connect(edge, x);
  edge_save(&(Node){0}, edge, x);
  return true;
}
PUBLIC_STATUS(save, TAKES(gb_context *context, gb_tensor *x), save(context, optional_arg(x)))

static gb_tensor *saved_value(const gb_context *context, size_t index) {
  if (!context || !context->backprop)
    return FAIL(GB_ERR_ARGUMENT, "it needs the context of a running backward.");
  Node *node = context->backprop->node;
  size_t count = node->edge_count - node->input_count;
  if (index >= count)
    return FAIL(GB_ERR_INDEX, "index %zu is out of range: forward saved %zu.", index, count);
  if (!check_saved(node)) return NULL; /* backward itself may have spoiled it */
  const Edge *edge = &node->edges[node->input_count + index];
  if (!edge->saved) return GB_NONE;
  Tensor *x = saved_alias(node, edge, context->backprop->pass->record);
  return x ? handle_of(x) : NULL;
}
PUBLIC(gb_tensor *, saved, TAKES(gb_context *context, size_t index), saved_value(context, index))
