#include "ops/ops.h"

static bool check_same_shape(const Tensor *prediction, const Tensor *target) {
  if (!prediction || !target) return false;
  return same_shape(&prediction->shape, &target->shape) ||
         FAIL_PAIR(GB_ERR_SHAPE, prediction, "prediction", target, "target",
                   "the prediction has shape %s and the target %s; a loss does not broadcast.",
                   SHAPE_TEXT(prediction->shape), SHAPE_TEXT(target->shape));
}

static Tensor *mse_loss(Tensor *prediction, Tensor *target) {
  if (!check_same_shape(prediction, target)) return NULL;
  Tensor *error = op_sub(prediction, target);
  if (!error || !require_float(error, "prediction")) return NULL;
  return op_per_element(op_sum_of_squares(error, all_dims(error)), (double)error->numel);
}
PUBLIC_OP(mse_loss, TAKES(gb_tensor *prediction, gb_tensor *target),
          mse_loss(arg(prediction), arg(target)))

static Tensor *logistic_derivative(Backprop *b, int input) {
  Tensor *logits = saved(b, 0);
  return op_mul(b->grad, input ? op_neg(logits) : op_sub(op_sigmoid(logits), saved(b, 1)));
}
static const Op logistic_op = {"logistic_loss",
                               logistic_derivative,
                               {SAVE(0) | SAVE(1), SAVE(0)},
                               POINTWISE(logistic_loss),
                               .types = FLOATING};

static Tensor *logistic_loss(Tensor *logits, Tensor *target) {
  if (!check_same_shape(logits, target) || !require_float(logits, "logits")) return NULL;
  return op_mean(ELEMENTWISE(&logistic_op, logits, op_cast(target, logits->dtype)),
                 all_dims(logits));
}
PUBLIC_OP(binary_cross_entropy_with_logits, TAKES(gb_tensor *logits, gb_tensor *target),
          logistic_loss(arg(logits), arg(target)))

static int64_t count_equal(const Tensor *contiguous, int64_t value) {
  int64_t count = 0;
  for (int64_t i = 0; i < contiguous->numel; i++)
    count += ((const int64_t *)contiguous->data)[i] == value;
  return count;
}

static Tensor *cross_entropy(Tensor *logits, Tensor *labels, gb_cross_entropy_options options) {
  if (!logits || !labels) return NULL;
  int class_dim = logits->shape.rank > 1;
  Layout expected = {logits->shape};
  if (logits->shape.rank) layout_remove_dim(&expected, class_dim);
  if (logits->shape.rank == 0 || !same_shape(&labels->shape, &expected.shape))
    return FAIL_PAIR(
        GB_ERR_SHAPE, logits, "logits", labels, "labels",
        "logits %s do not fit labels %s: they must be [batch, classes, ...] and [batch, ...].",
        SHAPE_TEXT(logits->shape), SHAPE_TEXT(labels->shape));
  if (!require_float(logits, "logits") ||
      !check_indices(labels, logits->shape.dim[class_dim], &options.ignore_index, "label") ||
      !(labels = op_unsqueeze(op_contiguous(labels), class_dim)))
    return NULL;
  if (logits->numel == 0 && labels->numel)
    return FAIL(GB_ERR_SHAPE, "logits %s have no classes.", SHAPE_TEXT(logits->shape));

  int64_t counted = labels->numel - count_equal(labels, options.ignore_index);
  Tensor *ignored = ABSENT;
  if (counted < labels->numel) {
    ignored = op_eq(labels, tensor_integer(options.ignore_index));
    labels = op_where(ignored, tensor_integer(0), labels);
  }
  Tensor *picked = op_gather(op_softmax(logits, class_dim, true), class_dim, labels);
  if (ignored != ABSENT) picked = op_where(ignored, scalar(0), picked);
  return op_per_element(op_sum(picked, all_dims(picked)), -(double)counted);
}
PUBLIC_OP(cross_entropy, TAKES(gb_tensor *logits, gb_tensor *labels),
          cross_entropy(arg(logits), arg(labels), GB_CROSS_ENTROPY_DEFAULTS))
PUBLIC_OP(cross_entropy_with,
          TAKES(gb_tensor *logits, gb_tensor *labels, gb_cross_entropy_options options),
          cross_entropy(arg(logits), arg(labels), options))
