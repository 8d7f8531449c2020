/* A small model that goes through every part of the engine. */
#pragma once

#include "stress.h"

typedef struct {
  gb_params *params;
  gb_optim *optim;
} Model;

Model model_new(void);
void model_free(Model model);
gb_tensor *model_loss(Model model); /* on a random batch */
gb_status model_step(Model model);

/* A hash of the weights, the stored gradients and the optimiser's count of steps. */
uint64_t model_state(Model model);
