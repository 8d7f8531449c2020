/* One trial trains a small model for a few steps, with one fault planted at a random place. */
#pragma once

#include "workloads.h"

#include <math.h>

/* A kind of fault sets the callbacks that it needs. They run from the trial's first faulty step. */
typedef struct {
  const char *name;
  int variants;
  int steps;            /* that the fault needs to show itself; 0 means 1 */
  bool may_be_harmless; /* otherwise a trial with no report is a miss */
  bool has_cure;        /* it obeys trial.cured, which gives a harmless trial its right gradient */
  bool needs_float_inputs;
  bool favours_the_loss; /* a third of the trials take the last place */
  gb_tensor *(*at_place)(gb_tensor *h);
  void (*after_forward)(void);
  void (*at_batch)(gb_tensor **inputs, gb_tensor **labels);
  gb_tensor *(*at_weight)(gb_tensor *initial);
  gb_optim *(*optimiser)(gb_list params);
} Fault;

#define CURABLE .may_be_harmless = true, .has_cure = true

/* Each ends with an entry that has no name. */
extern const Fault value_faults[], graph_faults[], callback_faults[];

typedef struct {
  const Fault *fault;
  const Workload *workload;
  Sizes sizes;
  uint64_t seed;
  int variant, clean_steps;
  /* A place is an op whose result needs a gradient. They are numbered in the order that they run.
   */
  int place, decoy_place, weight;
  uint32_t element, choice; /* random; a fault takes each modulo what it needs */

  bool cured;
  int age; /* steps since the first faulty one */
  gb_optim *optim;
  gb_tensor *kept, *retained; /* for the fault's own use; the trial releases the second */
  gb_site planted, tapped;    /* the truth, and the workload's line at the place */
} Trial;

extern Trial trial;

/* Marks the line to fix. */
#define PLANTED(expression) (plant_at(__FILE__, __LINE__), (expression))
void plant_at(const char *file, int line);

void trial_draw(const Fault *fault, uint64_t seed, uint64_t number);

typedef enum { TRIAL_FAILED, TRIAL_RIGHT_GRADIENT, TRIAL_FINITE_GRADIENT, TRIAL_WRONG } Outcome;
Outcome trial_run(void);

/* ---- For the faults ---- */

enum { MAX_ELEMENTS = 1 << 14 };

/* x's values, with `value` at the trial's element. They last until the next call. */
const float *values_with(gb_tensor *x, float value);
/* A function of h that lies in (0.25, 0.75), except that it is `value` at the trial's element. */
gb_tensor *operand_with(gb_tensor *h, float value);
/* h plus a softmax of h under a causal mask of -Inf, which is no fault. */
gb_tensor *with_harmless_mask(gb_tensor *h);
