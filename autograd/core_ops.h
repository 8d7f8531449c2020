/* The differentiable ops that the engine itself needs, and the machinery that ops/ builds on. */
#pragma once

#include "autograd/op.h"

/* elementwise.c. The constants, if any, are the op's attrs. */
Tensor *elementwise(const Op *op, const double *constants, int count, Tensor *const *inputs);
#define ELEMENTWISE(op, ...) elementwise(op, NULL, TENSORS(__VA_ARGS__))
#define POINTWISE(kernel_name) \
  .kernel = KERNEL_##kernel_name, .broadcasts = true, .feeds = feeds_pointwise
#define WITH_CONSTANTS .attrs_size = sizeof(double[MAX_MAP_CONSTANTS])

/* `op` on b->grad and on x, which broadcasts to it, as the derivative's last use of b->grad. From
 * values below BOUND_SMALL the op must give finite ones. */
Tensor *scale_gradient(Backprop *b, const Op *op, const double *constants, Tensor *x);

gb_dtype promoted_type(int count, Tensor *const *inputs);
bool all_scalars(int count, Tensor *const *inputs);
bool elementwise_type(const Op *op, int count, Tensor *const *inputs, gb_dtype *dtype);

extern const Op add_op;
Tensor *op_add(Tensor *a, Tensor *b);
Tensor *op_clone(Tensor *x);                   /* contiguous */
Tensor *op_copy_as(Tensor *x, gb_dtype dtype); /* in x's order in memory */
Tensor *op_contiguous(Tensor *x);              /* x itself, if it is */
Tensor *op_cast(Tensor *x, gb_dtype dtype);    /* x itself, if it has that type */

/* in_place.c. `y` is ABSENT for an op with one input. */
bool elementwise_in_place(const Op *op, Tensor *x, Tensor *y);
bool check_writable(const Tensor *x, bool recording);
/* record_values() for a write to x, all of whose new values are within `written`. */
void record_write(const Op *op, Tensor *x, double written, int count, Tensor *const *inputs);

/* sum.c */
typedef struct {
  int begin, end; /* the reduced dimensions */
  bool keepdim;
} Reduced;
Tensor *op_sum(Tensor *x, Reduced dims);
Tensor *op_sum_to(Tensor *x, const gb_shape *shape);            /* undoes a broadcast */
Tensor *reduce_values(Tensor *x, Reduction kind, Reduced dims); /* records nothing */
Tensor *restore_dims(Tensor *reduced, Reduced dims);            /* as size 1 */
bool feeds_reduced(const Trace *trace, int input, const int64_t *index, Region *region);

/* view.c */
Tensor *record_view(const Op *op, Tensor *x, const Layout *layout, const void *attrs);
Tensor *op_reshape(Tensor *x, const gb_shape *shape); /* of the same number of elements */
Tensor *op_expand(Tensor *x, const gb_shape *shape);  /* which x broadcasts to */

/* window.c. A window is a layout over the elements of a tensor taken in row-major order. */
extern const Op window_op; /* a view whose attrs are its window */
Tensor *refresh_view(Tensor *view) COLD;
Tensor *history_after_write(Tensor *base, Tensor *written_view);
