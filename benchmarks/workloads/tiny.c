/* A small tanh perceptron, for regression. */
#include "workloads.h"

static gb_tensor *loss(const void *model, gb_tensor *inputs, gb_tensor *targets) {
  const Perceptron *net = model;
  gb_tensor *h = gb_linear(inputs, net->first.weight, net->first.bias);
  h = gb_tanh(h);
  h = gb_linear(h, net->second.weight, net->second.bias);
  h = gb_tanh(h);
  h = gb_linear(h, net->head.weight, net->head.bias);
  return gb_mse_loss(h, targets);
}

const Workload tiny_workload = {
    .name = "tiny",
    .sizes = {.batch = 32, .inputs = 16, .width = 64, .width2 = 64, .outputs = 1},
    .model_bytes = sizeof(Perceptron),
    .build = build_perceptron,
    .random_inputs = random_rows,
    .random_targets = random_values,
    .loss = loss,
};
