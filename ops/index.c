/* gather and scatter_add, each the other's derivative. index_select and embedding are gathers whose
 * index is repeated, with stride 0, over the other dimensions. */
#include "ops/ops.h"
#include "tensor/lookup.h"

#include <string.h>

bool check_indices(const Tensor *index, int64_t limit, const int64_t *exempt, const char *name) {
  if (!require_dtype(index, GB_I64, name)) return false;
  const Tensor *flat = as_contiguous((Tensor *)index, GB_I64);
  if (!flat) return false;
  const int64_t *values = (const int64_t *)flat->data;
  uint64_t signs = 0; /* of value and limit - 1 - value; a loop without branches vectorises */
  for (int64_t i = 0; i < flat->numel; i++)
    signs |= (uint64_t)values[i] | ((uint64_t)limit - 1 - (uint64_t)values[i]);
  if (signs <= INT64_MAX) return true;
  int64_t bad = 0, first = 0;
  for (int64_t i = flat->numel; i-- > 0;)
    if (UNLIKELY((uint64_t)values[i] >= (uint64_t)limit) && !(exempt && values[i] == *exempt))
      bad++, first = i;
  if (bad == 0) return true;

  int64_t place[MAX_RANK] = {0};
  index_at(&index->shape, first, place);
  gb_error *error = REJECT(
      GB_ERR_INDEX, "%s %lld at %s is out of range: it must be 0 to %lld (%lld of %lld %s not).",
      name, (long long)values[first], INDEX_TEXT(place, index->shape.rank), (long long)limit - 1,
      (long long)bad, (long long)index->numel, bad == 1 ? "is" : "are");
  /* A cast from floats is where labels usually go wrong; otherwise it is where they were made. */
  StackId writer = storage_writer(index->storage), source = index->storage->source;
  if (writer != source && strcmp(op_of(writer), "cast") == 0)
    error_add_site(error, "cause", NULL, writer, "The %s was converted by cast()", name);
  error_add_site(error, "cause", NULL, source, "The %s %lld %s %s()", name,
                 (long long)values[first], came_from(source), op_of(source));
  return false;
}

static Tensor *op_scatter_add(Tensor *x, int dim, Tensor *index, Tensor *source);

static Tensor *gather_derivative(Backprop *b, int input) {
  int dim = *(const int *)b->attrs;
  Tensor *zeros = op_expand(tensor_zeros(b->grad->dtype, &SCALAR_SHAPE), input_shape(b, input));
  return op_scatter_add(zeros, dim, saved(b, 1), b->grad);
}

static bool feeds_gather(const Trace *trace, int input, const int64_t *index, Region *region) {
  double picked;
  feeds_along_dim(trace, input, index, region);
  if (snapshot_read(&trace->inputs[1], index, &picked))
    region_pin(region, *(const int *)trace->attrs, (int64_t)picked);
  return true;
}

static const Op gather_op = {"gather",    gather_derivative, {SAVE(1)},
                             sizeof(int), .moves = true,     .feeds = feeds_gather};

Tensor *record_gather(Tensor *out, Tensor *x, int dim, Tensor *index) {
  return RECORD(&gather_op, with_bound(out, bound_of_tensor(x)), &dim, x, index);
}

Tensor *op_gather(Tensor *x, int dim, Tensor *index) {
  Tensor *out = x && index ? tensor_new(x->dtype, &index->shape) : NULL;
  if (!out) return NULL;
  out->is_scalar = x->is_scalar;
  if (!gather_into(out, x, dim, index) && !check_indices(index, x->shape.dim[dim], NULL, "index"))
    return NULL;
  return record_gather(out, x, dim, index);
}

static Tensor *scatter_derivative(Backprop *b, int input) {
  return input == 0 ? b->grad : op_gather(b->grad, *(const int *)b->attrs, saved(b, 1));
}

/* Of the source elements that land here, a bad one. */
static bool feeds_scatter(const Trace *trace, int input, const int64_t *index, Region *region) {
  if (input == 0) return feeds_pointwise(trace, input, index, region);
  int dim = *(const int *)trace->attrs;
  const gb_shape *shape = &trace->inputs[1].layout.shape;
  feeds_along_dim(trace, input, index, region);
  for (int d = 0; d < shape->rank; d++)
    if (region->end[d] > shape->dim[d]) return false;
  for (int64_t i = 0; i < shape->dim[dim]; i++) {
    double target, value;
    region_pin(region, dim, i);
    if (snapshot_read(&trace->inputs[1], region->begin, &target) && target == (double)index[dim] &&
        snapshot_read(&trace->inputs[2], region->begin, &value) && !isfinite(value))
      return true;
  }
  return false;
}

static const Op scatter_op = {
    "scatter_add", scatter_derivative, {0, 0, SAVE(1)}, sizeof(int), .feeds = feeds_scatter};

/* `source` has the index's shape. */
static Tensor *op_scatter_add(Tensor *x, int dim, Tensor *index, Tensor *source) {
  Tensor *out = x && index && source ? tensor_new(x->dtype, &x->shape) : NULL;
  if (!out) return NULL;
  if (!scatter_into(out, x, dim, index, source) &&
      !check_indices(index, x->shape.dim[dim], NULL, "index"))
    return NULL;
  double bound = bound_of_tensor(x) + 2 * bound_of_tensor(source) * (double)index->shape.dim[dim];
  return RECORD(&scatter_op, with_bound(out, estimated_bound(bound)), &dim, x, index, source);
}

static Tensor *at_least_1d(Tensor *x) { return x && x->shape.rank == 0 ? op_unsqueeze(x, 0) : x; }

static bool check_index_fits(const Tensor *index, const Tensor *x, int free_dim, const char *name) {
  bool fits = index->shape.rank == x->shape.rank;
  for (int d = 0; fits && d < x->shape.rank; d++)
    fits = d == free_dim || index->shape.dim[d] <= x->shape.dim[d];
  return fits ||
         FAIL_PAIR(
             GB_ERR_SHAPE, index, "index", x, name,
             "index %s does not fit %s %s: it must have as many dimensions, and be no larger.",
             SHAPE_TEXT(index->shape), name, SHAPE_TEXT(x->shape));
}

/* The loops check the index's values as they go. */
static bool check_index_into(const Tensor *x, int *dim, const Tensor *index) {
  return x && index && check_dim(dim, x->shape.rank, &x->shape) &&
         check_index_fits(index, x, *dim, "input") && require_dtype(index, GB_I64, "index");
}

static Tensor *gather(Tensor *x, int dim, Tensor *index) {
  Tensor *table = at_least_1d(x), *list = at_least_1d(index);
  Tensor *out = check_index_into(table, &dim, list) ? op_gather(table, dim, list) : NULL;
  return list == index ? out : op_squeeze(out, 0);
}
PUBLIC_OP(gather, TAKES(gb_tensor *x, int dim, gb_tensor *index), gather(arg(x), dim, arg(index)))

static Tensor *scatter_add(Tensor *x, int dim, Tensor *index, Tensor *source) {
  Tensor *table = at_least_1d(x);
  index = at_least_1d(index);
  source = at_least_1d(source && x && source->is_scalar ? op_cast(source, x->dtype) : source);
  if (!source || !check_index_into(table, &dim, index) ||
      !check_index_fits(index, source, -1, "source") || !require_dtype(source, x->dtype, "source"))
    return NULL;
  for (int d = 0; source && d < index->shape.rank; d++)
    if (source->shape.dim[d] != index->shape.dim[d])
      source = op_narrow(source, d, 0, index->shape.dim[d]);
  Tensor *out = op_scatter_add(table, dim, index, source);
  return table == x ? out : op_squeeze(out, 0);
}
PUBLIC_OP(scatter_add, TAKES(gb_tensor *x, int dim, gb_tensor *index, gb_tensor *source),
          scatter_add(arg(x), dim, arg(index), arg(source)))

static Tensor *select_listed(Tensor *x, int dim, Tensor *index, const char *name) {
  if (!check_indices(index, x->shape.dim[dim], NULL, name)) return NULL;
  gb_shape along = {x->shape.rank}, shape = x->shape;
  for (int d = 0; d < along.rank; d++) along.dim[d] = 1;
  along.dim[dim] = shape.dim[dim] = index->numel;
  return check_shape(&shape) ? op_gather(x, dim, op_expand(op_reshape(index, &along), &shape))
                             : NULL;
}

static Tensor *index_select(Tensor *x, int dim, Tensor *index) {
  Tensor *table = at_least_1d(x);
  if (!table || !index || !check_dim(&dim, x->shape.rank, &x->shape)) return NULL;
  if (index->shape.rank > 1)
    return FAIL(GB_ERR_SHAPE, "the index must be a vector, but has shape %s.",
                SHAPE_TEXT(index->shape));
  Tensor *out = select_listed(table, dim, index, "index");
  return table == x ? out : op_squeeze(out, 0);
}
PUBLIC_OP(index_select, TAKES(gb_tensor *x, int dim, gb_tensor *index),
          index_select(arg(x), dim, arg(index)))

static Tensor *embedding(Tensor *table, Tensor *ids) {
  if (!table || !ids) return NULL;
  if (table->shape.rank != 2 || ids->shape.rank == MAX_RANK)
    return FAIL_PAIR(
        GB_ERR_SHAPE, table, "table", ids, "ids",
        "table %s does not fit ids %s: the table comes first and is [count, width]; the ids have "
        "at most 7 dimensions.",
        SHAPE_TEXT(table->shape), SHAPE_TEXT(ids->shape));
  gb_shape shape = ids->shape;
  shape.dim[shape.rank++] = table->shape.dim[1];
  return op_reshape(select_listed(table, 0, ids, "id"), &shape);
}
PUBLIC_OP(embedding, TAKES(gb_tensor *table, gb_tensor *ids), embedding(arg(table), arg(ids)))
