/* What all optimisers share. A step is checked for every parameter before any is written. */
#include "train/optim.h"

#include "autograd/api.h"
#include "autograd/blame.h"
#include "tensor/parallel.h"
#include "train/gradients.h"

#include <stdlib.h>

enum { UPDATE_COST = 4 };
#define SAFE_IN_F32 0x1p126

bool check_option(const char *name, double value, double low, double high) {
  if (value >= low && value < high) return true;
  if (isinf(high))
    return FAIL(GB_ERR_ARGUMENT, "%s is %g, but must be finite and at least %g.", name, value, low);
  return FAIL(GB_ERR_ARGUMENT, "%s is %g, but must be at least %g and below %g.", name, value, low,
              high);
}

gb_optim *optim_new(gb_list list, const gb_optim *recipe) {
  TensorList params = parameter_list_arg(list);
  if (!params.items || !check_option("the learning rate", recipe->learning_rate, 0, INFINITY) ||
      !check_option("weight_decay", recipe->weight_decay, 0, INFINITY))
    return NULL;
  size_t size = sizeof(gb_optim) + (size_t)params.count * sizeof(OptimSlot);
  TrainingLog *log = training_log_new(recipe->rule->name);
  gb_optim *optim = log ? malloc(size) : NULL;
  if (!optim) return counted_release(log), FAIL_NO_MEMORY(size);
  *optim = *recipe;
  optim->log = log;
  optim->count = params.count;
  for (int i = 0; i < params.count; i++) {
    optim->slots[i] = (OptimSlot){params.items[i]};
    tensor_hold(optim->slots[i].param);
  }
  return optim;
}

bool check_optim(const gb_optim *optim) {
  if (!optim) error_null_argument("the optimiser");
  return optim;
}

static Leaf *leaf_of_slot(const OptimSlot *slot) { return leaf_of_node(slot->param->node); }

static double run(const Update *update) {
  return parallel_for(update->grad->numel, UPDATE_COST, update->optim->rule->update, update);
}

static bool refuse(const Update *update) {
  const gb_optim *optim = update->optim;
  gb_error *error =
      REJECT(GB_ERR_NON_FINITE,
             "the step would put NaN or Inf into \"%.200s\" %s or its state. Nothing was changed.",
             leaf_of_slot(update->slot)->name, SHAPE_TEXT(update->grad->shape));
  const Tensor *bad = is_finite(update->grad) ? update->slot->param : update->grad;
  if (!is_finite(bad)) {
    explain_non_finite(error_of_this_call(), bad, NULL);
    return false;
  }
  error_set_reason(error, "the update overflows, with gradients up to about %.1g.",
                   tensor_scan(update->grad));
  optim->log->learning_rate = optim->learning_rate;
  explain_training(error_of_this_call(), optim->log);
  error_set_hint(error, "lower the learning rate, or clip the gradients.");
  return false;
}

static bool prepare(const gb_optim *optim, OptimSlot *slot) {
  Update update = {optim, slot, gradient_to_apply(slot->param), false};
  double bound = bound_max(update.grad->storage->bound, slot->param->storage->bound);
  for (int i = 0; i < optim->state_count; i++) {
    if (!slot->state[i]) {
      Tensor *zeros = tensor_zeros(slot->param->dtype, &slot->param->shape);
      if (!zeros) return false;
      tensor_share(slot->state[i] = tensor_use(zeros));
    }
    bound = bound_max(bound, slot->state[i]->storage->bound);
  }
  if (!storage_prepare_write(slot->param->storage)) return false;
  if (!settings.check_nan_inf || optim->rule->worst_case(&update, bound) < SAFE_IN_F32) return true;
  return !isnan(run(&update)) || refuse(&update);
}

/* Returns the loss that the leaf's gradient came from. */
static double attach_log(Leaf *leaf, TrainingLog *log) {
  if (leaf->log != log) {
    counted_release(leaf->log);
    leaf->log = counted_ref(log);
  }
  return leaf->loss;
}

static bool step(gb_optim *optim) {
  double loss = NAN;
  if (!check_optim(optim)) return false;
  OptimSlot *end = optim->slots + optim->count;
  for (OptimSlot *slot = optim->slots; slot < end; slot++)
    if (gradient_to_apply(slot->param) && !prepare(optim, slot)) return false;
  for (OptimSlot *slot = optim->slots; slot < end; slot++) {
    if (!gradient_to_apply(slot->param)) continue;
    double bound = run(&(Update){optim, slot, gradient_to_apply(slot->param), true});
    slot->steps++;
    loss = attach_log(leaf_of_slot(slot), optim->log);
    slot->param->storage->bound = bound;
    storage_note_write(slot->param->storage, 0);
    for (int i = 0; i < optim->state_count; i++) slot->state[i]->storage->bound = bound;
  }
  optim->steps++;
  training_log_step(optim->log, optim->learning_rate, loss);
  return true;
}
PUBLIC_STATUS(optim_step, TAKES(gb_optim *optim), step(optim))

static void zero_grad(gb_optim *optim) {
  for (int i = 0; check_optim(optim) && i < optim->count; i++)
    leaf_clear_gradient(leaf_of_slot(&optim->slots[i]));
}
PUBLIC(void, optim_zero_grad, TAKES(gb_optim *optim), zero_grad(optim))

static bool set_learning_rate(gb_optim *optim, double rate) {
  if (!check_optim(optim) || !check_option("the learning rate", rate, 0, INFINITY)) return false;
  optim->learning_rate = rate;
  return true;
}
PUBLIC_STATUS(optim_set_learning_rate, TAKES(gb_optim *optim, double rate),
              set_learning_rate(optim, rate))

PUBLIC(double, optim_learning_rate, TAKES(gb_optim *optim),
       check_optim(optim) ? optim->learning_rate : NAN)
PUBLIC(int64_t, optim_steps, TAKES(gb_optim *optim), check_optim(optim) ? optim->steps : -1)

void gb_optim_free(gb_optim *optim) {
  ENTER("optim_free", NULL);
  for (int i = 0; optim && i < optim->count; i++) {
    for (int j = 0; j < optim->state_count; j++) tensor_unuse(optim->slots[i].state[j]);
    tensor_unhold(optim->slots[i].param);
  }
  if (optim) counted_release(optim->log);
  free(optim);
}
