/* From a failure to its explanation and its ranked sites; blame/ has one file per kind. The work is
 * all done after the failure. The functions that return bool raise an error and return false. */
#pragma once

#include "autograd/node.h"

/* Names the failing node, unless one is named already. `node` may be NULL, and is never read. */
void blame_node(gb_error *error, const Node *node) COLD;
void blame_node_named(gb_error *error, const char *op_name, StackId stack, const Node *node) COLD;

/* The last word on any failure of a pass from `root`. `number` is 0 for gb_derivative(). */
void blame_pass(gb_error *error, Node *root, uint64_t number) COLD;

bool blame_changed_value(const Node *node, const Edge *edge) COLD;
bool blame_freed_graph(const Node *node, Node *root, StackId pass_stack) COLD;
bool blame_bad_gradient(const Tensor *grad, const Node *target, const char *from) COLD;

bool blame_no_graph(const Tensor *x, const char *name) COLD;
bool blame_unused_input(const Tensor *y, const Tensor *x) COLD;
bool blame_not_a_parameter(const Tensor *x) COLD;
bool blame_missing_gradient(const Tensor *param) COLD;

bool blame_non_finite_loss(const Tensor *loss) COLD;
bool blame_non_finite_gradient(const Tensor *grad, const Node *leaf, Node *root) COLD;

/* Adds to `error` the story of a NaN or Inf in x. `root` is the loss's node, or NULL. */
void explain_non_finite(gb_error *error, const Tensor *x, Node *root) COLD;

/* Called after each backward pass. Warns once if the graphs of finished ones are being kept. */
void watch_for_pile_up(void);

enum { NUMBER_SIZE = 32 };
const char *format_number(char *buffer, double value); /* "0.5", "NaN", "-Inf" */
#define NUMBER_TEXT(value) format_number((char[NUMBER_SIZE]){0}, value)
