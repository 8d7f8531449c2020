/* cat and stack. */
#include "ops/ops.h"

typedef struct {
  int64_t dim;
  int64_t starts[]; /* of each part along it, and then the total */
} Seams;

static Tensor *cat_derivative(Backprop *b, int input) {
  const Seams *seams = b->attrs;
  const int64_t *start = &seams->starts[input];
  if (start[0] == start[1]) return tensor_zeros(b->grad->dtype, input_shape(b, input));
  return op_narrow(b->grad, (int)seams->dim, start[0], start[1] - start[0]);
}

static bool feeds_cat(const Trace *trace, int input, const int64_t *index, Region *region) {
  const Seams *seams = trace->attrs;
  feeds_pointwise(trace, input, index, region);
  region_pin(region, (int)seams->dim, index[seams->dim] - seams->starts[input]);
  return true;
}

static const Op cat_op = {"cat", cat_derivative, .attrs_size = sizeof(Seams) + sizeof(int64_t),
                          .attrs_per_input = sizeof(int64_t), .feeds = feeds_cat};

/* PyTorch lets a part of shape [0] stand beside any other. */
static bool is_placeholder(const Tensor *x) { return x->shape.rank == 1 && x->numel == 0; }

static bool reject_part(const Tensor *model, const Tensor *part, int position) {
  return FAIL_PAIR(GB_ERR_SHAPE, part, "part", model, "first part",
                   "part %d has shape %s, which does not go with %s.", position,
                   SHAPE_TEXT(part->shape), SHAPE_TEXT(model->shape));
}

static bool joined_shape(TensorList parts, int *dim, gb_shape *shape, int64_t *starts) {
  const Tensor *model = parts.items[0];
  for (int i = 1; i < parts.count && is_placeholder(model); i++) model = parts.items[i];
  *shape = model->shape;
  if (shape->rank == 0)
    return FAIL(GB_ERR_SHAPE, "zero-dim tensors have no dimension to join along; use gb_stack().");
  if (!check_dim(dim, shape->rank, shape)) return false;
  starts[0] = 0;
  for (int i = 0; i < parts.count; i++) {
    const Tensor *part = parts.items[i];
    shape->dim[*dim] = *dim < part->shape.rank ? part->shape.dim[*dim] : 0;
    if (!is_placeholder(part) && !same_shape(shape, &part->shape))
      return reject_part(model, part, i);
    starts[i + 1] = MIN(starts[i] + shape->dim[*dim], MAX_ELEMENTS + 1);
  }
  shape->dim[*dim] = starts[parts.count];
  return true;
}

static bool check_parts(TensorList parts) {
  return parts.items && (parts.count > 0 || FAIL(GB_ERR_ARGUMENT, "the list of parts is empty."));
}

static Tensor *cat(TensorList parts, int dim) {
  Seams *seams = check_parts(parts) ? scoped_pointers(parts.count + 2) : NULL;
  gb_shape shape;
  if (!seams || !joined_shape(parts, &dim, &shape, seams->starts)) return NULL;
  seams->dim = dim;
  Tensor *out = tensor_new(promoted_type(parts.count, parts.items), &shape);
  if (!out) return NULL;
  out->is_scalar = all_scalars(parts.count, parts.items);
  double bound = 0;
  Layout layout = layout_of(out);
  for (int i = 0; i < parts.count; i++) {
    if (parts.items[i]->numel == 0) continue;
    layout.shape = parts.items[i]->shape;
    layout.offset = seams->starts[i] * layout.stride[dim];
    Tensor *place = tensor_view(out, &layout);
    if (!place) return NULL;
    bound = bound_max(bound, copy_into(place, parts.items[i]));
    scope_rewind(scope_mark() - 1);
  }
  return record(&cat_op, with_bound(out, bound), seams, parts.count, parts.items);
}
PUBLIC_OP(cat, TAKES(gb_list parts, int dim), cat(list_arg(parts), dim))

static Tensor *stack(TensorList parts, int dim) {
  if (!check_parts(parts)) return NULL;
  const Tensor *model = parts.items[0];
  if (!check_dim(&dim, model->shape.rank + 1, &model->shape)) return NULL;
  for (int i = 0; i < parts.count; i++) {
    if (!same_shape(&model->shape, &parts.items[i]->shape) &&
        !reject_part(model, parts.items[i], i))
      return NULL;
    if (!(parts.items[i] = op_unsqueeze(parts.items[i], dim))) return NULL;
  }
  return cat(parts, dim);
}
PUBLIC_OP(stack, TAKES(gb_list parts, int dim), stack(list_arg(parts), dim))
