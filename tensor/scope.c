#include "tensor/scope.h"

#include "callstack/thread.h"
#include "tensor/handle.h"

THREAD_LOCAL Scopes scopes;

static void end_thread(void) {
  scope_rewind(0);
  VECTOR_FREE(scopes.held);
  VECTOR_FREE(scopes.open);
  scopes = (Scopes){.opened = scopes.opened};
}

bool scope_grow(void) {
  thread_on_exit(end_thread);
  return VECTOR_RESERVE(scopes.held, 1);
}

/* Where this thread's scopes hold x, from `start` on, or NULL. */
static Tensor **find_held(const Tensor *x, size_t start) {
  Tensor **held = scopes.held.items;
  size_t hint = x->scope_index;
  if (hint < scopes.held.count && held[hint] == x) return hint >= start ? &held[hint] : NULL;
  for (size_t i = scopes.held.count; i-- > start;)
    if (held[i] == x) return &held[i];
  return NULL;
}

static void place(Tensor *x, size_t index) {
  scopes.held.items[index] = x;
  if (x && !is_shared(x)) x->scope_index = (uint32_t)index;
}

Tensor *scope_rewind_keeping(size_t mark, Tensor *result) {
  Tensor **entry = result && result != ABSENT ? find_held(result, mark) : NULL;
  if (entry) {
    place(scopes.held.items[mark], (size_t)(entry - scopes.held.items));
    place(result, mark++);
  }
  scope_rewind(mark);
  return result;
}

void scope_rewind_keeping_last(size_t mark, size_t count) {
  for (size_t from = scopes.held.count - count; from < scopes.held.count; from++) {
    Tensor *kept = scopes.held.items[from];
    place(scopes.held.items[mark], from);
    place(kept, mark++);
  }
  scope_rewind(mark);
}

/* Only a retained tensor can be let go of from inside a callback. */
bool scope_borrow(Tensor *x) {
  if (!is_shared(x)) return true;
  if (!scope_reserve()) return false;
  tensor_hold(x);
  scope_push(x);
  return true;
}

ScopeFence scope_fence(void) {
  ScopeFence outer = {scopes.floor, scopes.held_floor};
  scopes.floor = scopes.open.count;
  scopes.held_floor = scopes.held.count;
  return outer;
}

void scope_unfence(ScopeFence fence) {
  scopes.open.count = scopes.floor;
  scopes.floor = fence.floor;
  scopes.held_floor = fence.held_floor;
}

gb_scope gb_scope_open(void) {
  ENTER("scope_open", NULL);
  if (!scopes.open.items) thread_on_exit(end_thread);
  /* The thread's id keeps one thread's scope from passing for another's. */
  uint64_t serial = ((uint64_t)this_thread.id << 40) + ++scopes.opened;
  return (gb_scope){VECTOR_PUSH(scopes.open, (OpenScope){serial, scope_mark()}) ? serial : 0};
}

/* Closes `scope` and those inside it in the list only, and says where its tensors start. */
static bool end_scope(gb_scope scope, size_t *start) {
  if (scope.mark == 0) return false; /* it failed to open, which was reported */
  size_t depth = scopes.open.count;
  while (depth > 0 && scopes.open.items[depth - 1].serial != scope.mark) depth--;
  if (depth == 0)
    return FAIL(GB_ERR_LIFETIME, "the scope is not open on this thread: it was closed already, "
                                 "by itself or with a scope around it.");
  if (depth <= scopes.floor)
    return FAIL(GB_ERR_LIFETIME, "a callback cannot close a scope that was opened outside it.");
  scopes.open.count = depth - 1;
  *start = scopes.open.items[depth - 1].start;
  return true;
}

static void close_scope(gb_scope scope) {
  size_t start;
  if (end_scope(scope, &start)) scope_rewind(start);
}

gb_tensor *scope_close_keeping(gb_scope scope, gb_tensor *result) {
  Tensor *x = result == GB_NONE ? ABSENT : handle_resolve(result);
  size_t start;
  if (end_scope(scope, &start))
    scope_rewind_keeping(start, x);
  else if (scope.mark)
    return NULL;
  return x ? result : NULL;
}

gb_tensor *scope_retain(gb_tensor *handle) {
  if (handle == GB_NONE) return handle;
  Tensor *x = handle_resolve(handle);
  if (!x) return NULL;
  tensor_share(x);
  tensor_hold(x);
  count_up(&x->retains, true);
  return handle;
}

/* Like free(), the two below take NULL quietly, so that clean-up code needs no tests. */

static void release(gb_tensor *handle) {
  Tensor *x = handle && handle != GB_NONE ? handle_resolve(handle) : NULL;
  if (!x) return;
  if (__atomic_load_n(&x->retains, __ATOMIC_RELAXED) == 0) {
    gb_error *error = REJECT(GB_ERR_LIFETIME, "the tensor has no gb_retain() left to undo.");
    error_set_hint(error, "gb_drop() frees a tensor before its scope closes.");
    blame_operand(error, x, "tensor");
    return;
  }
  count_down(&x->retains, true);
  tensor_unhold(x);
}

static void drop(gb_tensor *handle) {
  Tensor *x = handle && handle != GB_NONE ? handle_resolve(handle) : NULL;
  if (!x) return;
  Tensor **entry = find_held(x, 0);
  size_t index = entry ? (size_t)(entry - scopes.held.items) : 0;
  if (!entry || index < scopes.held_floor) {
    REJECT(GB_ERR_LIFETIME, entry ? "a callback cannot drop a tensor that was made outside it."
                                  : "none of this thread's scopes holds the tensor.");
    return;
  }
  *entry = NULL;
  /* In the innermost scope the gap is closed, so that a loop that drops as it goes stays flat. */
  if (!scopes.open.count || index >= scopes.open.items[scopes.open.count - 1].start)
    place(scopes.held.items[--scopes.held.count], index);
  tensor_unhold(x);
}

PUBLIC(void, scope_close, TAKES(gb_scope scope), close_scope(scope))
PUBLIC(void, release, TAKES(gb_tensor *x), release(x))
PUBLIC(void, drop, TAKES(gb_tensor *x), drop(x))
