/* Two convolutions, to `width` and `width2` channels, on images whose side is `length`. */
#include "workloads.h"

typedef struct {
  Sizes sizes;
  Layer first, second, head;
} Cnn;

static void build(void *model, gb_params *params) {
  Cnn *cnn = model;
  Sizes sizes = cnn->sizes;
  int64_t side = sizes.length / 4;
  cnn->first = new_layer(params, "first", GB_SHAPE(sizes.width, sizes.inputs, 3, 3));
  cnn->second = new_layer(params, "second", GB_SHAPE(sizes.width2, sizes.width, 3, 3));
  cnn->head = new_layer(params, "head", GB_SHAPE(sizes.outputs, sizes.width2 * side * side));
}

static gb_tensor *random_images(Sizes sizes) {
  return gb_randn(GB_SHAPE(sizes.batch, sizes.inputs, sizes.length, sizes.length));
}

static gb_tensor *loss(const void *model, gb_tensor *images, gb_tensor *labels) {
  const Cnn *cnn = model;
  gb_conv_options padded = {.padding = 1};
  gb_tensor *h = gb_conv2d(images, cnn->first.weight, cnn->first.bias, padded);
  h = gb_relu(h);
  h = gb_max_pool2d(h, 2, 2);
  h = gb_conv2d(h, cnn->second.weight, cnn->second.bias, padded);
  h = gb_relu(h);
  h = gb_max_pool2d(h, 2, 2);
  h = gb_reshape(h, GB_SHAPE(cnn->sizes.batch, -1));
  gb_tensor *logits = gb_linear(h, cnn->head.weight, cnn->head.bias);
  return gb_cross_entropy(logits, labels);
}

const Workload cnn_workload = {
    .name = "cnn",
    .sizes = {.batch = 64, .inputs = 1, .width = 16, .width2 = 32, .outputs = 10, .length = 28},
    .model_bytes = sizeof(Cnn),
    .build = build,
    .random_inputs = random_images,
    .random_targets = random_labels,
    .loss = loss,
};
