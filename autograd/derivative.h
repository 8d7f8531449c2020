#pragma once

#include "autograd/api.h"

/* The gradient of a one-element y for each of `xs`, left in the current scope. They record a graph
 * unless grad mode is off. One that y does not depend on is an error, or zeros if `allow_unused`.
 */
bool derivatives(Tensor *y, TensorList xs, bool allow_unused, Tensor **results);
