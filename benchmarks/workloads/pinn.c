/* A perceptron u(x) whose second derivative is fitted, at `batch` points. */
#include "workloads.h"

static gb_tensor *loss(const void *model, gb_tensor *points, gb_tensor *targets) {
  const Perceptron *net = model;
  gb_tensor *x = gb_param("x", points);
  gb_tensor *u = gb_linear(x, net->first.weight, net->first.bias);
  u = gb_tanh(u);
  u = gb_linear(u, net->second.weight, net->second.bias);
  u = gb_tanh(u);
  u = gb_linear(u, net->head.weight, net->head.bias);
  gb_tensor *total = gb_sum(u);
  gb_tensor *slope = gb_derivative(total, x);
  total = gb_sum(slope);
  gb_tensor *curvature = gb_derivative(total, x);
  return gb_mse_loss(curvature, targets);
}

const Workload pinn_workload = {
    .name = "pinn",
    .sizes = {.batch = 256, .inputs = 1, .width = 32, .width2 = 32, .outputs = 1},
    .model_bytes = sizeof(Perceptron),
    .build = build_perceptron,
    .random_inputs = random_rows,
    .random_targets = random_values,
    .loss = loss,
};
