/* Custom functions. */
#pragma once

#include "autograd/api.h"

Tensor *apply_function(const gb_function *function, TensorList inputs, void *user);

/* While this is set it is told of each application, before that runs. */
typedef struct Auditor {
  void (*audit)(struct Auditor *self, const gb_function *function, TensorList inputs, void *user);
} Auditor;

extern THREAD_LOCAL Auditor *function_auditor;
