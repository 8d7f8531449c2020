/* Parameters. A parameter's node has no inputs, and holds its name and its stored gradient. */
#pragma once

#include "autograd/node.h"

#define HUGE_WEIGHT 1e6 /* a weight that grows past this is taken to have diverged */

typedef struct {
  Tensor *grad;            /* contiguous, and held by a `users` count; NULL if there is none */
  double loss;             /* of the pass that stored it; NaN if that was no single number */
  struct TrainingLog *log; /* of the optimiser that last changed the parameter */
  uint32_t cleared_in;     /* the pass after which the gradient was last cleared, */
  StackId cleared_by;      /* and the call */
  bool began_huge;
  bool frozen;
  char name[];
} Leaf;

extern const Op leaf_op;

static inline Leaf *leaf_of_node(const Node *node) {
  return node && node->op == &leaf_op ? node_attrs(node) : NULL;
}

Tensor *param_new(const char *name, Tensor *initial);

/* x's leaf; if x is no parameter, an error that says what it is. Passes a NULL on. */
Leaf *require_leaf(const Tensor *x);

void leaf_clear_gradient(Leaf *leaf);
