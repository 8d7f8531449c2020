/* One walk of a graph. Its state is all here and not in the nodes, so passes can nest, and threads
 * can run them through shared parameters. */
#pragma once

#include "autograd/node.h"

typedef struct {
  Node *node;
  Tensor *grad;          /* gathered so far; held by a `users` count */
  uint32_t first_target; /* where its inputs' entries start in `targets` */
  uint32_t next;         /* the entry that runs after it; while planning, the one that found it */
  uint32_t inputs_seen;
  bool visited;
  bool is_goal;    /* its gradient is the pass's result */
  bool propagates; /* one of its inputs leads to a goal */
} Entry;

typedef struct Pass {
  VECTOR(Entry) entries;
  VECTOR(uint32_t) targets; /* NO_ENTRY for an input that leads to no goal */
  Node *root;
  uint32_t first;
  uint32_t number; /* 0 for gb_derivative() */
  bool retain_graph;
  bool record;   /* the derivatives make a graph of their own */
  StackId stack; /* of the call that started it */
} Pass;

/* Orders the nodes behind `root` so that each comes before its inputs. The goals are the given
 * tensors, or with none given, all parameters. `goal_entries` receives their entries. */
bool pass_plan(Pass *pass, Node *root, int goal_count, Tensor *const *goals,
               uint32_t *goal_entries);

/* Leaves the goals' gradients in their entries. */
bool pass_run(Pass *pass, Tensor *seed);

/* Unless the graph is retained, this spends whatever a failure left of it. */
void pass_end(Pass *pass);

/* The gradient that a pass from y starts with: `seed`, or if that is ABSENT, 1. */
Tensor *checked_seed(const Tensor *y, Tensor *seed);
