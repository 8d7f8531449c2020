/* Reading tensors' sizes and values. */
#include "autograd/leaf.h"
#include "callstack/text.h"
#include "ops/ops.h"
#include "tensor/print.h"

#include <string.h>

static double item(const Tensor *x) {
  if (x && x->numel == 1) return element_value(x->dtype, x->data, 0);
  if (x)
    blame_operand(REJECT(GB_ERR_SHAPE, "the tensor must have one element, but has shape %s.",
                         SHAPE_TEXT(x->shape)),
                  x, "tensor");
  return NAN;
}
PUBLIC(double, item, TAKES(gb_tensor *x), item(handle_resolve(x)))

static int64_t size(const Tensor *x, int dim) {
  if (x && x->shape.rank == 0) REJECT(GB_ERR_INDEX, "a zero-dim tensor has no dimension %d.", dim);
  return x && x->shape.rank && check_dim(&dim, x->shape.rank, &x->shape) ? x->shape.dim[dim] : -1;
}
PUBLIC(int64_t, size, TAKES(gb_tensor *x, int dim), size(handle_resolve(x), dim))

#define PROPERTY(handle, field, ...)              \
  ({                                              \
    const Tensor *found = handle_resolve(handle); \
    found ? found->field : __VA_ARGS__;           \
  })

PUBLIC(int64_t, numel, TAKES(gb_tensor *x), PROPERTY(x, numel, -1))
PUBLIC(int, rank, TAKES(gb_tensor *x), PROPERTY(x, shape.rank, -1))
PUBLIC(gb_shape, sizes, TAKES(gb_tensor *x), PROPERTY(x, shape, (gb_shape){-1}))
PUBLIC(int, dtype_of, TAKES(gb_tensor *x), PROPERTY(x, dtype, -1))

static bool tracked(const Tensor *x) { return x && requires_grad(x); }
PUBLIC(bool, requires_grad, TAKES(gb_tensor *x), IN_SCOPE(tracked(arg(x))))

static bool read_into(Tensor *x, gb_dtype dtype, void *out, size_t count) {
  if (!x) return false;
  if (count != (size_t)x->numel)
    return FAIL(GB_ERR_SHAPE, "the count is %zu, but shape %s has %lld elements.", count,
                SHAPE_TEXT(x->shape), (long long)x->numel);
  if (count == 0) return true;
  if (!out) return FAIL(GB_ERR_ARGUMENT, "the output array is NULL.");
  if (!(x = as_contiguous(x, dtype))) return false;
  memcpy(out, x->data, count * dtype_size(dtype));
  return true;
}

PUBLIC_STATUS(read_f32, TAKES(gb_tensor *x, float *out, size_t count),
              read_into(handle_resolve(x), GB_F32, out, count))
PUBLIC_STATUS(read_f64, TAKES(gb_tensor *x, double *out, size_t count),
              read_into(handle_resolve(x), GB_F64, out, count))
PUBLIC_STATUS(read_i64, TAKES(gb_tensor *x, int64_t *out, size_t count),
              read_into(handle_resolve(x), GB_I64, out, count))

static bool print(FILE *out, const Tensor *x) {
  if (!x) return false;
  if (!out) return FAIL(GB_ERR_ARGUMENT, "the stream is NULL.");
  flockfile(out);
  fprintf(out, "%s %s", dtype_name(x->dtype), SHAPE_TEXT(x->shape));
  const Leaf *leaf = leaf_of_node(x->node);
  if (x->node) {
    fputs(leaf ? " parameter \"" : " from ", out);
    write_for_terminal(out, leaf ? leaf->name : NODE_NAME(x->node->name));
    if (leaf) fputc('"', out);
  }
  fputc(x->shape.rank > 1 && x->numel ? '\n' : ' ', out);
  print_values(out, x);
  fputc('\n', out);
  funlockfile(out);
  return true;
}
PUBLIC(void, print, TAKES(gb_tensor *x), (void)IN_SCOPE(print(stdout, arg(x))))
PUBLIC(void, fprint, TAKES(FILE *out, gb_tensor *x), (void)IN_SCOPE(print(out, arg(x))))
