/* A ReLU perceptron, for classification. */
#include "workloads.h"

static gb_tensor *loss(const void *model, gb_tensor *inputs, gb_tensor *labels) {
  const Perceptron *net = model;
  gb_tensor *h = gb_linear(inputs, net->first.weight, net->first.bias);
  h = gb_relu(h);
  h = gb_linear(h, net->second.weight, net->second.bias);
  h = gb_relu(h);
  gb_tensor *logits = gb_linear(h, net->head.weight, net->head.bias);
  return gb_cross_entropy(logits, labels);
}

const Workload mlp_workload = {
    .name = "mlp",
    .sizes = {.batch = 128, .inputs = 784, .width = 256, .width2 = 128, .outputs = 10},
    .model_bytes = sizeof(Perceptron),
    .build = build_perceptron,
    .random_inputs = random_rows,
    .random_targets = random_labels,
    .loss = loss,
};
