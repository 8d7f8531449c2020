#include "autograd/api.h"
#include "train/optim.h"

static double sgd_update(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Update *update = context;
  const gb_optim *optim = update->optim;
  const OptimSlot *slot = update->slot;
  return kernels_for(slot->param->dtype)
      ->sgd(&(SgdStep){optim->learning_rate, optim->momentum, optim->weight_decay}, update->write,
            end - begin, element_at(slot->param, begin), element_at(update->grad, begin),
            optim->state_count ? element_at(slot->state[0], begin) : NULL);
}

static double sgd_worst_case(const Update *update, double bound) {
  const gb_optim *optim = update->optim;
  return (1 + bound) * (1 + optim->learning_rate) * (1 + optim->momentum + optim->weight_decay);
}

static const OptimRule sgd_rule = {"SGD", {"momentum_buffer"}, sgd_update, sgd_worst_case};

static gb_optim *sgd(gb_list params, double learning_rate, gb_sgd_options options) {
  if (!check_option("momentum", options.momentum, 0, INFINITY)) return NULL;
  return optim_new(params,
                   &(gb_optim){&sgd_rule, .learning_rate = learning_rate,
                               .weight_decay = options.weight_decay, .momentum = options.momentum,
                               .state_count = options.momentum != 0});
}

PUBLIC(gb_optim *, sgd, TAKES(gb_list params, double learning_rate),
       IN_SCOPE(sgd(params, learning_rate, (gb_sgd_options){0})))
PUBLIC(gb_optim *, sgd_with, TAKES(gb_list params, double learning_rate, gb_sgd_options options),
       IN_SCOPE(sgd(params, learning_rate, options)))
