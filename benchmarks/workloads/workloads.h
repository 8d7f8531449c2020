/* Seven small models, written as a user would write them, and the loop that trains them. */
#pragma once

#include <gradblame.h>

/* Each workload's file says which of these it reads. */
typedef struct {
  int64_t batch, inputs, width, width2, outputs, length, depth, heads;
} Sizes;

/* The first member of every model is its Sizes. */
typedef struct {
  const char *name;
  Sizes sizes; /* the defaults */
  size_t model_bytes;
  void (*build)(void *model, gb_params *params);
  gb_tensor *(*random_inputs)(Sizes sizes);
  gb_tensor *(*random_targets)(Sizes sizes);
  gb_tensor *(*loss)(const void *model, gb_tensor *inputs, gb_tensor *targets);
  bool gradient_only; /* no data and no update */
} Workload;

extern const Workload chain_workload, tiny_workload, pinn_workload, mlp_workload, lstm_workload,
    cnn_workload, gpt_workload;

enum { WORKLOAD_COUNT = 7 };
extern const Workload *const workloads[WORKLOAD_COUNT];

/* The counts are coprime, so each input meets every target. No model can then learn its data by
 * heart and slide into a loss of zero. */
enum { INPUT_COUNT = 3, TARGET_COUNT = 31 };
#define LEARNING_RATE 1e-4

typedef struct {
  const Workload *workload;
  void *model;
  gb_params *params, *data;
  gb_optim *optim;
  gb_tensor *inputs[INPUT_COUNT], *targets[TARGET_COUNT];
  int64_t steps;
} Training;

/* Weights and data come from this thread's random numbers. Free it even if this fails. */
bool training_start(Training *training, const Workload *workload, Sizes sizes);
/* Forward, backward and update, on the next batch. The loss, or NaN on failure. */
double training_step(Training *training);
void training_free(Training *training);

/* ---- For the models ---- */

typedef struct {
  gb_tensor *weight, *bias;
} Layer;

/* Each adds NAME.weight and NAME.bias. The shape is [outputs, inputs, ...]. */
Layer new_layer(gb_params *params, const char *name, gb_shape shape);
Layer new_norm(gb_params *params, const char *name, int64_t width);

gb_tensor *uniform(gb_shape shape, double low, double high);
gb_tensor *random_rows(Sizes sizes);   /* [batch, inputs] */
gb_tensor *random_values(Sizes sizes); /* [batch, outputs] */
gb_tensor *random_labels(Sizes sizes); /* [batch], below outputs */

/* inputs - width - width2 - outputs */
typedef struct {
  Sizes sizes;
  Layer first, second, head;
} Perceptron;

void build_perceptron(void *model, gb_params *params);
