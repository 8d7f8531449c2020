#include "train/gradients.h"

#include "autograd/blame.h"

#include <float.h>
#include <stdlib.h>

static int by_slot(const void *a, const void *b) {
  uint32_t first = (*(Tensor *const *)a)->slot, second = (*(Tensor *const *)b)->slot;
  return (first > second) - (first < second);
}

/* Reorders the list. */
static bool check_parameters(TensorList params) {
  if (!params.items) return false;
  if (params.count == 0) return FAIL(GB_ERR_ARGUMENT, "the list of parameters is empty.");
  qsort(params.items, (size_t)params.count, sizeof(Tensor *), by_slot);
  for (int i = 0; i < params.count; i++) {
    const Leaf *leaf = require_leaf(params.items[i]);
    if (!leaf) return false;
    if (i > 0 && params.items[i] == params.items[i - 1])
      return FAIL(GB_ERR_ARGUMENT, "\"%s\" is in the list twice.", leaf->name);
  }
  return true;
}

TensorList parameter_list_arg(gb_list list) {
  return check_parameters(list_arg(list)) ? list_arg(list) : (TensorList){0};
}

static bool freeze(Tensor *param, bool frozen) {
  Leaf *leaf = require_leaf(param);
  if (leaf) param->frozen = leaf->frozen = frozen;
  return leaf;
}
PUBLIC_STATUS(freeze, TAKES(gb_tensor *param, bool frozen), freeze(arg(param), frozen))

/* These two sum the squares of a parameter's gradient, and give NaN on failure. */

static long double quick_squares(const Tensor *param) {
  const Tensor *sum = tensor_reduce(gradient_to_apply(param), REDUCE_SQUARES, 0, param->shape.rank);
  if (!sum) return NAN;
  double squares = element_value(sum->dtype, sum->data, 0);
  return isnan(squares) ? INFINITY : squares;
}

/* The square of any double is in the range of an x87 long double. */
static long double wide_squares(const Tensor *param) {
  const Tensor *grad = gradient_to_apply(param);
  long double squares = 0;
  for (int64_t i = 0; i < grad->numel; i++) {
    long double value = element_value(grad->dtype, grad->data, i);
    squares += value * value;
  }
  if (isfinite(squares)) return squares;
  REJECT(GB_ERR_NON_FINITE, "the gradient of \"%.200s\" %s holds NaN or Inf. Nothing was changed.",
         leaf_of_node(param->node)->name, SHAPE_TEXT(grad->shape));
  explain_non_finite(error_of_this_call(), grad, NULL);
  return NAN;
}

static long double joint_norm(TensorList params, long double (*squares)(const Tensor *)) {
  long double total = 0;
  for (int i = 0; i < params.count && !isnan(total); i++)
    if (gradient_to_apply(params.items[i])) total += squares(params.items[i]);
  return sqrtl(total);
}

static bool scale_gradients(TensorList params, double factor) {
  Tensor *multiplier = scalar(factor);
  if (!multiplier) return false;
  for (int i = 0; i < params.count; i++) {
    const Tensor *grad = gradient_to_apply(params.items[i]);
    if (grad && !storage_prepare_write(grad->storage)) return false;
  }
  for (int i = 0; i < params.count; i++) {
    Tensor *grad = gradient_to_apply(params.items[i]);
    if (!grad) continue;
    gb_dtype dtype = factor < FLT_MIN ? GB_F64 : grad->dtype;
    grad->storage->bound = map_into(grad, &(Map){KERNEL_mul, dtype, TENSORS(grad, multiplier)});
    storage_note_write(grad->storage, 0);
  }
  return true;
}

#define CLIP_EPSILON 1e-6       /* as PyTorch adds to the norm */
#define SQUARES_MAY_VANISH 1e-9 /* a norm below this may have lost f32 squares to underflow */

static double clip(TensorList params, double max_norm) {
  if (!params.items) return NAN;
  if (!(max_norm > 0))
    return REJECT(GB_ERR_ARGUMENT, "max_norm is %g, but must be positive.", max_norm), NAN;
  long double norm = joint_norm(params, quick_squares);
  if (isinf(norm) || norm < SQUARES_MAY_VANISH) norm = joint_norm(params, wide_squares);
  double factor = (double)(max_norm / (norm + CLIP_EPSILON));
  return factor < 1 && !scale_gradients(params, factor) ? NAN : (double)norm;
}
PUBLIC(double, clip_grad_norm, TAKES(gb_list params, double max_norm),
       IN_SCOPE(clip(parameter_list_arg(params), max_norm)))
