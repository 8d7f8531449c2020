/* The stored gradients that training acts on. */
#pragma once

#include "autograd/api.h"
#include "autograd/leaf.h"

/* list_arg() for one or more parameters, none of them twice. */
TensorList parameter_list_arg(gb_list list);

/* NULL for a parameter that has none, or is frozen. */
static inline Tensor *gradient_to_apply(const Tensor *param) {
  return param->frozen ? NULL : leaf_of_node(param->node)->grad;
}
