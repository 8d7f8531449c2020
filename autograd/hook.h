#pragma once

#include "autograd/node.h"

/* Passes b->grad through the hooks of b->node, in the order in which they were added. */
bool run_hooks(Backprop *b);
