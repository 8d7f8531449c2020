/* From a failure to its explanation and its ranked sites. All the work is done after the failure.
 * The functions that return bool raise an error and return false. */
#pragma once

#include "autograd/node.h"

/* Names the failing node, unless one is named already. */
void blame_node(gb_error *error, const Node *node) COLD;
void blame_node_named(gb_error *error, const char *op_name, StackId stack) COLD;

/* The last word on any failure of a backward pass. */
void blame_pass(gb_error *error, const Node *root, uint64_t number) COLD;

bool blame_changed_value(const Node *node, const Edge *edge) COLD;
bool blame_freed_graph(const Node *node) COLD;
bool blame_bad_gradient(const Tensor *grad, const Node *target, const char *from) COLD;

bool blame_no_graph(const Tensor *x, const char *name) COLD;
bool blame_unused_input(const Tensor *y, const Tensor *x) COLD;
bool blame_not_a_parameter(const Tensor *x) COLD;
bool blame_missing_gradient(const Tensor *param) COLD;

bool blame_non_finite_loss(const Tensor *loss) COLD;
bool blame_non_finite_gradient(const Tensor *grad, const Node *leaf) COLD;

/* Adds to `error` the story of a NaN or Inf in x. */
void explain_non_finite(gb_error *error, const Tensor *x) COLD;
