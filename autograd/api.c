#include "autograd/api.h"

/* A tensor serves as the array, so that the scope frees it. */
void *scoped_pointers(int count) {
  Tensor *array = tensor_new(GB_I64, &GB_SHAPE(count));
  return array ? array->data : NULL;
}

static TensorList resolve_list(gb_list list, bool optional) {
  Tensor **items = NULL;
  if (list.count > MAX_LIST_LENGTH)
    REJECT(GB_ERR_ARGUMENT, "a list of %zu is past the limit of 2^24.", list.count);
  else if (list.count && !list.items)
    REJECT(GB_ERR_ARGUMENT, "the list's items are NULL.");
  else
    items = scoped_pointers((int)list.count);
  for (size_t i = 0; items && i < list.count; i++)
    if (!(items[i] = optional ? optional_arg(list.items[i]) : arg(list.items[i]))) items = NULL;
  return (TensorList){items ? (int)list.count : 0, items};
}

TensorList list_arg(gb_list list) { return resolve_list(list, false); }

/* The holds keep the tensors through callbacks that might release them. */
TensorList optional_list_arg(gb_list list) {
  TensorList tensors = resolve_list(list, true);
  for (int i = 0; i < tensors.count; i++)
    if (tensors.items[i] != ABSENT && !scope_borrow(tensors.items[i])) return (TensorList){0};
  return tensors;
}

static bool reject_dtype(const Tensor *x, const char *name, const char *wanted) {
  gb_error *error = REJECT(GB_ERR_DTYPE, "the %s must be %s, but is %s %s.", name, wanted,
                           dtype_name(x->dtype), SHAPE_TEXT(x->shape));
  blame_operand(error, x, name);
  error_set_hint(error, "convert it with gb_cast().");
  return false;
}

bool require_float(const Tensor *x, const char *name) {
  return is_float(x->dtype) || reject_dtype(x, name, "f32 or f64");
}

bool require_dtype(const Tensor *x, gb_dtype dtype, const char *name) {
  return x->dtype == dtype || reject_dtype(x, name, dtype_name(dtype));
}

bool common_float_type(gb_dtype *dtype, int count, Tensor *const *tensors) {
  const Tensor *first = NULL;
  for (int i = 0; i < count; i++) {
    const Tensor *x = tensors[i];
    if (x == ABSENT || x->is_scalar) continue;
    if (!require_float(x, "operand")) return false;
    if (!first) first = x;
    if (x->dtype != first->dtype)
      return FAIL_PAIR(GB_ERR_DTYPE, first, "first operand", x, "other operand",
                       "the operands must have one type, but %s is %s and %s is %s.",
                       SHAPE_TEXT(first->shape), dtype_name(first->dtype), SHAPE_TEXT(x->shape),
                       dtype_name(x->dtype));
  }
  *dtype = first ? first->dtype : GB_F64;
  return true;
}
