#include "autograd/api.h"
#include "train/optim.h"

/* w = decay w - step_size m / (sqrt(v) root_correction + eps), bias corrections folded in. */
static AdamStep next_step(const Update *update) {
  const gb_optim *optim = update->optim;
  double t = (double)update->slot->steps + 1;
  return (AdamStep){.decay = 1 - optim->learning_rate * optim->weight_decay,
                    .first_rate = 1 - optim->beta1,
                    .second_rate = 1 - optim->beta2,
                    .step_size = optim->learning_rate / (1 - pow(optim->beta1, t)),
                    .root_correction = 1 / sqrt(1 - pow(optim->beta2, t)),
                    .eps = optim->eps};
}

static double adamw_update(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Update *update = context;
  const OptimSlot *slot = update->slot;
  AdamStep step = next_step(update);
  return kernels_for(slot->param->dtype)
      ->adamw(&step, update->write, end - begin, element_at(slot->param, begin),
              element_at(update->grad, begin), element_at(slot->state[0], begin),
              element_at(slot->state[1], begin));
}

static double adamw_worst_case(const Update *update, double bound) {
  const gb_optim *optim = update->optim;
  double largest_step = optim->learning_rate / (1 - optim->beta1);
  double decay = 1 + optim->learning_rate * optim->weight_decay;
  return (1 + bound) * (bound + decay + (1 + largest_step) / optim->eps);
}

static const OptimRule adamw_rule = {
    "AdamW", {"exp_avg", "exp_avg_sq"}, adamw_update, adamw_worst_case, {false, true}};

static gb_optim *adamw(gb_list params, double learning_rate, gb_adamw_options options) {
  if (!check_option("beta1", options.beta1, 0, 1) || !check_option("beta2", options.beta2, 0, 1))
    return NULL;
  if (!(options.eps > 0) || isinf(options.eps))
    return FAIL(GB_ERR_ARGUMENT,
                "eps is %g, but must be positive; start the options from GB_ADAMW_DEFAULTS.",
                options.eps);
  return optim_new(params,
                   &(gb_optim){&adamw_rule, .learning_rate = learning_rate,
                               .weight_decay = options.weight_decay, .beta1 = options.beta1,
                               .beta2 = options.beta2, .eps = options.eps, .state_count = 2});
}

PUBLIC(gb_optim *, adamw, TAKES(gb_list params, double learning_rate),
       IN_SCOPE(adamw(params, learning_rate, GB_ADAMW_DEFAULTS)))
PUBLIC(gb_optim *, adamw_with,
       TAKES(gb_list params, double learning_rate, gb_adamw_options options),
       IN_SCOPE(adamw(params, learning_rate, options)))
