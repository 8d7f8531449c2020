#include "autograd/core_ops.h"
#include "autograd/trace.h"

Tensor *reduce_values(Tensor *x, Reduction kind, Reduced dims) {
  Tensor *out = tensor_reduce(x, kind, dims.begin, dims.end);
  if (!out) return NULL;
  out->is_scalar = x->is_scalar;
  if (dims.keepdim) return out;
  int removed = dims.end - dims.begin;
  out->shape.rank -= removed;
  for (int d = dims.begin; d < out->shape.rank; d++) {
    out->shape.dim[d] = out->shape.dim[d + removed];
    out->stride[d] = out->stride[d + removed];
  }
  return out;
}

Tensor *restore_dims(Tensor *reduced, Reduced dims) {
  if (!reduced || dims.keepdim || dims.begin == 0)
    return reduced; /* broadcasting adds leading ones */
  Layout layout = {reduced->shape};
  for (int d = dims.begin; d < dims.end; d++) layout_insert_dim(&layout, d);
  return op_reshape(reduced, &layout.shape);
}

bool feeds_reduced(const Trace *trace, int input, const int64_t *index, Region *region) {
  const Reduced *dims = trace->attrs;
  int dropped = dims->keepdim ? 0 : dims->end - dims->begin;
  for (int d = 0; d < trace->inputs[input].layout.shape.rank; d++)
    if (d < dims->begin)
      region_pin(region, d, index[d]);
    else if (d >= dims->end)
      region_pin(region, d, index[d - dropped]);
  return true;
}

static Tensor *sum_derivative(Backprop *b, int input) {
  return op_expand(restore_dims(b->grad, *(const Reduced *)b->attrs), input_shape(b, input));
}

static const Op sum_op = {"sum", sum_derivative, .attrs_size = sizeof(Reduced),
                          .feeds = feeds_reduced};

Tensor *op_sum(Tensor *x, Reduced dims) {
  if (x && x->dtype == GB_BOOL) x = op_cast(x, GB_I64);
  return RECORD(&sum_op, reduce_values(x, REDUCE_SUM, dims), &dims, x);
}

Tensor *op_sum_to(Tensor *x, const gb_shape *shape) {
  if (x && x->shape.rank > shape->rank) x = op_sum(x, (Reduced){0, x->shape.rank - shape->rank});
  for (int d = 0; x && d < shape->rank; d++) {
    if (x->shape.dim[d] == shape->dim[d]) continue;
    int end = d + 1;
    while (end < shape->rank && shape->dim[end] == 1) end++;
    x = op_sum(x, (Reduced){d, end, true});
  }
  return x;
}
