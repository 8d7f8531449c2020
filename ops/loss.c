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
  return op_mean(op_mul(error, error), all_dims(error));
}
PUBLIC_OP(mse_loss, TAKES(gb_tensor *prediction, gb_tensor *target),
          mse_loss(arg(prediction), arg(target)))

static Tensor *cross_entropy(Tensor *logits, Tensor *labels) {
  if (!logits || !labels) return NULL;
  int class_dim = logits->shape.rank > 1;
  Layout expected = {logits->shape};
  if (logits->shape.rank) layout_remove_dim(&expected, class_dim);
  if (logits->shape.rank == 0 || !same_shape(&labels->shape, &expected.shape))
    return FAIL_PAIR(
        GB_ERR_SHAPE, logits, "logits", labels, "labels",
        "logits %s do not fit labels %s: they must be [batch, classes, ...] and [batch, ...].",
        SHAPE_TEXT(logits->shape), SHAPE_TEXT(labels->shape));
  if (!check_indices(labels, logits->shape.dim[class_dim], NULL, "label")) return NULL;
  Tensor *picked =
      op_gather(op_softmax(logits, class_dim, true), class_dim, op_unsqueeze(labels, class_dim));
  return op_div(op_sum(picked, all_dims(picked)), scalar(-(double)labels->numel));
}
PUBLIC_OP(cross_entropy, TAKES(gb_tensor *logits, gb_tensor *labels),
          cross_entropy(arg(logits), arg(labels)))
