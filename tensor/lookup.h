/* The loops of gather and scatter_add. Each pairs the elements of `listed`, which has the index's
 * shape, with those of `table` that the index picks along `dim`. They return false, with part of
 * the work done, if an index is out of range. */
#pragma once

#include "tensor/tensor.h"

bool gather_into(Tensor *listed, const Tensor *table, int dim, const Tensor *index);

/* `table` is new and contiguous. It becomes `start` with the listed elements added. */
bool scatter_into(Tensor *table, const Tensor *start, int dim, const Tensor *index,
                  const Tensor *listed);
