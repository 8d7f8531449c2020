#pragma once

#include "autograd/blame/divergence.h"
#include "autograd/leaf.h"

enum { MAX_STATE_TENSORS = 2 };

typedef struct {
  Tensor *param;                    /* held */
  Tensor *state[MAX_STATE_TENSORS]; /* made at the first step that needs them; held by `users` */
  int64_t steps;
} OptimSlot;

/* One parameter's update. */
typedef struct {
  const gb_optim *optim;
  const OptimSlot *slot;
  const Tensor *grad;
  bool write; /* or only find out whether the result would be finite */
} Update;

typedef struct {
  const char *name;
  const char *state_names[MAX_STATE_TENSORS];
  /* The kernel on a range of elements, as a Task on an Update. */
  double (*update)(const void *update, int part, int64_t begin, int64_t end);
  /* A bound on everything that the update computes, given one on all that it reads. */
  double (*worst_case)(const Update *update, double bound);
  bool state_is_square[MAX_STATE_TENSORS];
} OptimRule;

struct gb_optim {
  const OptimRule *rule;
  TrainingLog *log;
  double learning_rate, weight_decay;
  double momentum;          /* SGD */
  double beta1, beta2, eps; /* AdamW */
  int64_t steps;
  int state_count;
  int count;
  OptimSlot slots[];
};

gb_optim *optim_new(gb_list list, const gb_optim *recipe);
bool check_optim(const gb_optim *optim);

/* `value` is at least `low` and below `high`. */
bool check_option(const char *name, double value, double low, double high);
