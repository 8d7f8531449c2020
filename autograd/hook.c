#include "autograd/hook.h"

#include "autograd/blame.h"
#include "autograd/callback.h"

typedef struct Hook {
  Counted counted;
  struct Hook *next; /* ids rise along the list */
  uint64_t id;
  gb_tensor *(*function)(gb_tensor *grad, void *user);
  void *user;
  StackId stack;
} Hook;

static void destroy_hook(void *object) {
  counted_release(((Hook *)object)->next);
  pool_free(object, sizeof(Hook));
}

static void share_hook(void *object) { counted_share(((Hook *)object)->next); }

static const CountedType hook_type = {destroy_hook, share_hook};

static uint64_t add_hook(const Tensor *x, gb_tensor *(*function)(gb_tensor *, void *), void *user) {
  static _Atomic uint64_t last_id;
  if (!x) return 0;
  if (!function) return REJECT(GB_ERR_ARGUMENT, "the hook is NULL."), 0;
  if (!x->node) return blame_no_graph(x, "tensor");
  Hook *hook = pool_alloc(sizeof *hook);
  if (!hook) return 0;
  *hook = (Hook){
      {1, x->node->counted.shared, &hook_type}, NULL, ++last_id, function, user, current_stack()};
  Hook **end = &x->node->hooks;
  while (*end) end = &(*end)->next;
  *end = hook;
  return hook->id;
}

static bool remove_hook(const Tensor *x, uint64_t id) {
  if (!x) return false;
  for (Hook **link = x->node ? &x->node->hooks : &(Hook *){NULL}; *link; link = &(*link)->next) {
    Hook *hook = *link;
    if (hook->id != id) continue;
    *link = counted_ref(hook->next);
    counted_release(hook);
    return true;
  }
  return FAIL(GB_ERR_ARGUMENT, "the tensor has no hook with id %llu.", (unsigned long long)id);
}

PUBLIC(uint64_t, hook, TAKES(gb_tensor *x, gb_tensor *(*hook)(gb_tensor *, void *), void *user),
       IN_SCOPE(add_hook(arg(x), hook, user)))
PUBLIC_STATUS(unhook, TAKES(gb_tensor *x, uint64_t id), remove_hook(arg(x), id))

static Tensor *call_hook(const Hook *hook, const Backprop *b) {
  Tensor *copy = gradient_for_user(b);
  if (!copy) return NULL;
  Callback callback;
  callback_enter(&callback, false);
  gb_tensor *result = hook->function(handle_of(copy), hook->user);
  if (!callback_leave(&callback, result, "a gradient hook")) return NULL;
  if (result == GB_NONE) {
    error_set_hint(RAISE(GB_ERR_BAD_GRADIENT, "a hook returned GB_NONE."),
                   "return the gradient to keep it, or zeros to stop it.");
    return NULL;
  }
  Tensor *grad = arg(result);
  if (grad && gradient_fits(grad, b->node)) return accept_gradient(grad, b->node, &hook->stack);
  if (grad) blame_bad_gradient(grad, b->node, "a hook");
  return NULL;
}

/* A hook may add or remove hooks, so the list is searched afresh after each. */
bool run_hooks(Backprop *b) {
  for (uint64_t done = 0;;) {
    const Hook *next = b->node->hooks;
    while (next && next->id <= done) next = next->next;
    if (!next) return true;
    Hook hook = *next;
    done = hook.id;
    if ((b->grad = call_hook(&hook, b))) continue;
    error_add_site(error_of_this_call(), "hook", NULL, hook.stack, "The hook was registered");
    return false;
  }
}
