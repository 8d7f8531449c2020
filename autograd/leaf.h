/* Parameters. A parameter's node has no inputs, and holds its name and its stored gradient. */
#pragma once

#include "autograd/node.h"

typedef struct {
  Tensor *grad; /* contiguous, and held by a `users` count; NULL if there is none */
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
