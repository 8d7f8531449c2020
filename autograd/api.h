/* Between the user's handles and the library's tensors. */
#pragma once

#include "autograd/core_ops.h"
#include "tensor/handle.h"
#include "tensor/scope.h"

/* The tensor behind a handle, or NULL with an error standing. */
ALWAYS_INLINE Tensor *arg(gb_tensor *handle) {
  Tensor *x = handle_resolve(handle);
  return x && UNLIKELY(x->base && x->epoch != x->base->epoch) ? refresh_view(x) : x;
}

ALWAYS_INLINE Tensor *optional_arg(gb_tensor *handle) {
  return handle == GB_NONE ? ABSENT : arg(handle);
}

/* A list of arguments, valid until the current scope is rewound. `items` is NULL on failure. */
typedef struct {
  int count;
  Tensor **items;
} TensorList;
enum { MAX_LIST_LENGTH = 1 << 24 };
TensorList list_arg(gb_list list);
TensorList optional_list_arg(gb_list list); /* for a callback: its items may be GB_NONE */

/* An array of `count` pointers, valid until the current scope is rewound. */
void *scoped_pointers(int count);

/* Ends the scope that began at `mark`, handing `result` to the user. */
ALWAYS_INLINE gb_tensor *publish(size_t mark, Tensor *result) {
  /* An op that had nothing to do must still give a handle with a lifetime of its own. */
  if (result && UNLIKELY(result->published) && !made_since(mark, result))
    result = op_reshape(result, &result->shape);
  if (UNLIKELY(!result || scope_mark() != mark + 1)) scope_rewind_keeping(mark, result);
  return result ? handle_of(result) : NULL;
}

/* `value`, worked out in a scope of its own. */
#define IN_SCOPE(value)                \
  ({                                   \
    size_t scope_start = scope_mark(); \
    __auto_type scope_value = (value); \
    scope_rewind(scope_start);         \
    scope_value;                       \
  })

/* PUBLIC for an expression that gives a Tensor *, and for one that gives success. */
#define PUBLIC_OP(name, parameters, result) \
  PUBLIC(gb_tensor *, name, parameters, ({  \
           size_t mark = scope_mark();      \
           publish(mark, result);           \
         }))
#define PUBLIC_STATUS(name, parameters, succeeded) \
  PUBLIC(gb_status, name, parameters, status_of(IN_SCOPE(succeeded)))
#define PUBLIC_IN_PLACE(name, parameters, succeeded) \
  PUBLIC(gb_tensor *, name, parameters, IN_SCOPE(succeeded) ? x : NULL)

/* Checks of arguments. `name` is what the message calls the tensor. */
bool require_float(const Tensor *x, const char *name);
bool require_dtype(const Tensor *x, gb_dtype dtype, const char *name);

/* Rejects the call, and says where the two tensors were made. */
#define FAIL_PAIR(kind, a, a_name, b, b_name, ...)  \
  ({                                                \
    gb_error *mismatch = REJECT(kind, __VA_ARGS__); \
    blame_operand(mismatch, a, a_name);             \
    blame_operand(mismatch, b, b_name);             \
    NULL;                                           \
  })

/* The float type that the tensors, ABSENT ones aside, have in common. */
bool common_float_type(gb_dtype *dtype, int count, Tensor *const *tensors);
