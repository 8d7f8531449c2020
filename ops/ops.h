/* The ops that derivatives and composed ops in other files are written in. */
#pragma once

#include "autograd/api.h"
#include "autograd/trace.h"

/* arithmetic.c */
Tensor *op_sub(Tensor *a, Tensor *b);
Tensor *op_mul(Tensor *a, Tensor *b);
Tensor *op_div(Tensor *a, Tensor *b);
Tensor *op_neg(Tensor *x);
Tensor *op_scale(Tensor *x, double factor);

/* unary.c */
Tensor *op_exp(Tensor *x);

/* shape.c. Dimensions are already checked. */
Tensor *op_transpose(Tensor *x, int dim0, int dim1);
Tensor *op_unsqueeze(Tensor *x, int dim);
Tensor *op_squeeze(Tensor *x, int dim);

/* reduce.c */
static inline Reduced all_dims(const Tensor *x) { return (Reduced){0, x ? x->shape.rank : 0}; }
Tensor *op_mean(Tensor *x, Reduced dims);

/* matmul.c */
Tensor *op_matmul(Tensor *a, Tensor *b);

/* softmax.c */
Tensor *op_softmax(Tensor *x, int dim, bool log);

/* index.c */
Tensor *op_gather(Tensor *x, int dim, Tensor *index);

/* All of `index`, an i64 tensor, is below `limit` and not negative, or is `*exempt`. */
bool check_indices(const Tensor *index, int64_t limit, const int64_t *exempt, const char *name);
