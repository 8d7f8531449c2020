/* Runs that blow up over many steps. */
#pragma once

#include "autograd/node.h"

enum { LOSSES_KEPT = 6 };

/* An optimiser's memory of its run. Its parameters point to it, which is how a failed pass finds
 * it. */
typedef struct TrainingLog {
  Counted counted;
  const char *optimiser;
  StackId made;
  double learning_rate;
  uint64_t steps;
  double first_loss, losses[LOSSES_KEPT]; /* the loss before each step; a ring */
} TrainingLog;

TrainingLog *training_log_new(const char *optimiser);
void training_log_step(TrainingLog *log, double learning_rate, double loss);

/* Names the optimiser and shows the losses. */
void explain_training(gb_error *error, const TrainingLog *log);

/* The log of an optimiser behind `root` whose loss has grown by at least `factor`, or NULL. */
const TrainingLog *diverged_run(Node *root, double factor);

/* Names the update of a parameter behind `root` that has grown out of all scale, if there is one.
 */
bool explain_huge_weights(gb_error *error, Node *root);
