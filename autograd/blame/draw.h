#pragma once

#include "autograd/node.h"
#include "callstack/drawing.h"

/* The graph behind `root`, for free(), with the way from `cause` to `failure` marked if both are in
 * it. NULL if memory ran out. */
Drawing *draw_graph(Node *root, const void *cause, const void *failure);
