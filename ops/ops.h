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
Tensor *op_per_element(Tensor *total, double count); /* the division in an average */
Tensor *op_pow(Tensor *a, Tensor *b);

/* select.c */
Tensor *op_eq(Tensor *a, Tensor *b);
Tensor *op_le(Tensor *a, Tensor *b);
Tensor *op_and(Tensor *a, Tensor *b);
Tensor *op_or(Tensor *a, Tensor *b);
Tensor *op_isnan(Tensor *x);
Tensor *op_isfinite(Tensor *x);
Tensor *op_where(Tensor *condition, Tensor *a, Tensor *b);

/* triangle.c */
Tensor *op_tril(Tensor *x, int64_t diagonal);

/* unary.c */
Tensor *op_exp(Tensor *x);
Tensor *op_shifted_exp(Tensor *x, Tensor *shift); /* exp(x - shift), for a shift with no gradient */
Tensor *op_log(Tensor *x);
Tensor *op_rsqrt(Tensor *x);
Tensor *op_power(Tensor *x, double exponent);
extern const Hazard power_hazards[];

/* activation.c */
Tensor *op_sigmoid(Tensor *x);

/* shape.c. Dimensions are already checked. */
Tensor *op_transpose(Tensor *x, int dim0, int dim1);
Tensor *op_unsqueeze(Tensor *x, int dim);
Tensor *op_squeeze(Tensor *x, int dim);
Tensor *op_narrow(Tensor *x, int dim, int64_t start, int64_t count);

/* reduce.c */
static inline Reduced all_dims(const Tensor *x) { return (Reduced){0, x ? x->shape.rank : 0}; }
static inline Reduced last_dim(const Tensor *x) { /* which is kept */
  return x ? (Reduced){x->shape.rank - 1, x->shape.rank, true} : (Reduced){0};
}
Tensor *op_mean(Tensor *x, Reduced dims);
Tensor *op_sum_of_squares(Tensor *x, Reduced dims);

/* Checks the user's dimension, if one is given, and reduces along it or over everything. */
typedef Tensor *(*Reducer)(Tensor *x, Reduced dims);
Tensor *reduce_by(Reducer reduce, Tensor *x, int *dim, bool keepdim);

#define PUBLIC_REDUCTION(name, reduce_all, reduce_dim)                             \
  PUBLIC_OP(name, TAKES(gb_tensor *x), reduce_by(reduce_all, arg(x), NULL, false)) \
  PUBLIC_OP(name##_dim, TAKES(gb_tensor *x, int dim, bool keepdim),                \
            reduce_by(reduce_dim, arg(x), &dim, keepdim))

/* matmul.c */
Tensor *op_matmul(Tensor *a, Tensor *b);

/* softmax.c */
Tensor *op_softmax(Tensor *x, int dim, bool log);

/* index.c */
Tensor *op_gather(Tensor *x, int dim, Tensor *index);
Tensor *record_gather(Tensor *out, Tensor *x, int dim, Tensor *index); /* `out` is already filled */

/* All of `index`, an i64 tensor, is below `limit` and not negative, or is `*exempt`. */
bool check_indices(const Tensor *index, int64_t limit, const int64_t *exempt, const char *name);

/* Along `dim`: the pixels under window `index`, or with `adjoint`, the windows over pixel `index`.
 */
static inline void region_of_windows(Region *region, int dim, int64_t index, int64_t extent,
                                     int64_t stride, bool adjoint) {
  region->begin[dim] = adjoint ? divide_up(MAX(index - extent + 1, 0), stride) : index * stride;
  region->end[dim] = adjoint ? index / stride + 1 : index * stride + extent;
}
