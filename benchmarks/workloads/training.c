#include "workloads.h"

#include <math.h>
#include <stdlib.h>

const Workload *const workloads[WORKLOAD_COUNT] = {
    &chain_workload, &tiny_workload, &pinn_workload, &mlp_workload,
    &lstm_workload,  &cnn_workload,  &gpt_workload,
};

static gb_tensor *add_data(gb_params *data, const char *kind, int index,
                           gb_tensor *(*draw)(Sizes sizes), Sizes sizes) {
  GB_SCOPE_GUARD;
  char name[32];
  snprintf(name, sizeof name, "%s.%d", kind, index);
  return gb_params_add_buffer(data, name, draw(sizes));
}

bool training_start(Training *training, const Workload *workload, Sizes sizes) {
  GB_SCOPE_GUARD;
  gb_clear_error();
  *training = (Training){workload, calloc(1, workload->model_bytes), gb_params_new(workload->name),
                         gb_params_new("data")};
  if (!training->model) return false;
  *(Sizes *)training->model = sizes;
  workload->build(training->model, training->params);
  training->optim = gb_adamw(gb_params_list(training->params), LEARNING_RATE);
  if (workload->gradient_only) return !gb_last_error();
  for (int i = 0; i < INPUT_COUNT; i++)
    training->inputs[i] = add_data(training->data, "inputs", i, workload->random_inputs, sizes);
  for (int i = 0; i < TARGET_COUNT; i++)
    training->targets[i] = add_data(training->data, "targets", i, workload->random_targets, sizes);
  return !gb_last_error();
}

double training_step(Training *training) {
  GB_SCOPE_GUARD;
  gb_tensor *inputs = training->inputs[training->steps % INPUT_COUNT];
  gb_tensor *targets = training->targets[training->steps % TARGET_COUNT];
  training->steps++;
  gb_optim_zero_grad(training->optim);
  gb_tensor *loss = training->workload->loss(training->model, inputs, targets);
  if (gb_backward(loss) != GB_OK) return NAN;
  if (!training->workload->gradient_only && gb_optim_step(training->optim) != GB_OK) return NAN;
  return gb_item(loss);
}

void training_free(Training *training) {
  gb_optim_free(training->optim);
  gb_params_free(training->params);
  gb_params_free(training->data);
  free(training->model);
}
