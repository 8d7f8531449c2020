/* matmul and linear are both one op: a product of two stacks of matrices, either of which may be
 * taken transposed, plus a bias. Its derivatives are products of the same form. */
#include "ops/ops.h"
#include "tensor/blas.h"
#include "tensor/parallel.h"

typedef struct {
  bool transposed[2];
} Product;

/* One side of a product. */
typedef struct {
  Tensor *x;
  bool transposed;
} Factor;

static int64_t rows_of(Factor f) { return f.x->shape.dim[f.x->shape.rank - 2 + f.transposed]; }
static int64_t columns_of(Factor f) { return f.x->shape.dim[f.x->shape.rank - 1 - f.transposed]; }

/* The matrix at `index` in a stack of `stack_rank` dimensions that f broadcasts to. */
static Matrix matrix_of(Factor f, const int64_t *index, int stack_rank) {
  const Tensor *x = f.x;
  int own = x->shape.rank - 2;
  int64_t offset = 0;
  for (int d = 0; d < own && index; d++)
    if (x->shape.dim[d] != 1) offset += index[d + stack_rank - own] * x->stride[d];
  Matrix matrix = {element_at(x, offset), x->stride[own], x->stride[own + 1]};
  return f.transposed ? transposed(matrix) : matrix;
}

static Factor for_blas(Factor f, gb_dtype dtype) {
  if (f.x->dtype != dtype || !blas_accepts(matrix_of(f, NULL, 0), rows_of(f), columns_of(f)))
    f.x = tensor_copy(f.x, dtype);
  return f;
}

typedef struct {
  Factor a, b, c;
  bool accumulate;
  Matrix bias;
} Stacked;

static double multiply_stack(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Stacked *job = context;
  gb_shape stack = job->c.x->shape;
  stack.rank -= 2;
  int64_t index[MAX_RANK] = {0};
  index_at(&stack, begin, index);
  for (int64_t i = begin; i < end; i++, next_index(&stack, index))
    gemm(&(Gemm){job->c.x->dtype, rows_of(job->a), columns_of(job->b), columns_of(job->a),
                 matrix_of(job->a, index, stack.rank), matrix_of(job->b, index, stack.rank),
                 matrix_of(job->c, index, stack.rank), job->accumulate, job->bias});
  return 0;
}

static bool multiply_into(Tensor *out, Factor a, Factor b, bool accumulate, Tensor *bias) {
  int64_t m = rows_of(a), n = columns_of(b), k = columns_of(a);
  if (k == 0 && bias != ABSENT) copy_into(out, bias);
  if (out->numel == 0 || k == 0) return true;
  if (bias != ABSENT && !(bias = as_contiguous(bias, out->dtype))) return false;
  if (MAX(MAX(m, n), k) > MAX_BLAS_SIZE)
    return FAIL(GB_ERR_SHAPE, "a side of a matrix is past the limit of 2^31 - 1.");
  Stacked job = {for_blas(a, out->dtype),
                 for_blas(b, out->dtype),
                 {out},
                 accumulate,
                 {bias->data, 0, bias->numel > 1}};
  if (!job.a.x || !job.b.x) return false;
  parallel_for(shape_span(&out->shape, 0, out->shape.rank - 2), gemm_work(m, n, k), multiply_stack,
               &job);
  return true;
}

/* Twice the exact bound, which leaves room for rounding. */
static double product_bound(Factor a, Factor b) {
  return 2 * bound_of_tensor(a.x) * bound_of_tensor(b.x) * (double)columns_of(a);
}

static Tensor *op_product(Factor a, Factor b, Tensor *bias, gb_dtype dtype);

/* For c = a b: da = g b', db = a' g; and an input that was taken transposed gets the transpose. */
static Tensor *product_derivative(Backprop *b, int input) {
  if (input == 2) return b->grad;
  const bool *flipped = ((const Product *)b->attrs)->transposed;
  Factor grad = {b->grad, flipped[input]};
  Factor other = {saved(b, 1 - input), flipped[1 - input] == flipped[input]};
  if (!other.x) return NULL;
  bool grad_first = (input == 0) != flipped[input];
  Factor left = grad_first ? grad : other, right = grad_first ? other : grad;

  Tensor *sum =
      b->grad->shape.rank == 2 ? gradient_so_far(b, input, product_bound(left, right)) : NULL;
  if (sum) return multiply_into(sum, left, right, true, ABSENT) ? ABSENT : NULL;
  return op_product(left, right, ABSENT, b->grad->dtype);
}

static bool feeds_product(const Trace *trace, int input, const int64_t *index, Region *region) {
  feeds_pointwise(trace, input, index, region);
  if (input == 2) return true;
  const gb_shape *shape = &trace->inputs[input].layout.shape;
  int kept = input != ((const Product *)trace->attrs)->transposed[input];
  int summed = shape->rank - 1 - kept;
  region_pin(region, shape->rank - 2 + kept, index[trace->output.layout.shape.rank - 2 + input]);
  region->begin[summed] = 0;
  region->end[summed] = shape->dim[summed];
  return true;
}

static const Op product_op = {"matmul",        product_derivative, {SAVE(1), SAVE(0)},
                              sizeof(Product), .broadcasts = true, .feeds = feeds_product};

static bool stack_shape(const Tensor *a, const Tensor *b, gb_shape *shape) {
  gb_shape other = b->shape;
  *shape = a->shape;
  shape->rank = MAX(shape->rank - 2, 0);
  other.rank = MAX(other.rank - 2, 0);
  return broadcast_with(shape, &other);
}

static Tensor *op_product(Factor a, Factor b, Tensor *bias, gb_dtype dtype) {
  if (!a.x || !b.x) return NULL;
  gb_shape shape;
  stack_shape(a.x, b.x, &shape);
  shape.dim[shape.rank++] = rows_of(a);
  shape.dim[shape.rank++] = columns_of(b);
  Tensor *out = columns_of(a) ? tensor_new(dtype, &shape) : tensor_zeros(dtype, &shape);
  if (!out) return NULL;
  double bound = product_bound(a, b) + bound_of_tensor(bias);
  if (!multiply_into(out, a, b, false, bias)) return NULL;
  return RECORD(&product_op, with_bound(out, estimated_bound(bound)),
                (&(Product){{a.transposed, b.transposed}}), a.x, b.x, bias);
}

/* With one matrix on the right, all of x's leading dimensions count as rows of a single product. */
static Tensor *times_matrix(Tensor *x, Factor matrix, Tensor *bias, gb_dtype dtype) {
  if (x->shape.rank == 2 || !matrix.x) return op_product((Factor){x}, matrix, bias, dtype);
  gb_shape shape = x->shape;
  int last = shape.rank - 1;
  Tensor *rows = op_reshape(x, &GB_SHAPE(shape_span(&shape, 0, last), shape.dim[last]));
  shape.dim[last] = columns_of(matrix);
  return op_reshape(op_product((Factor){rows}, matrix, bias, dtype), &shape);
}

Tensor *op_matmul(Tensor *a, Tensor *b) {
  gb_dtype dtype;
  if (!a || !b || !common_float_type(&dtype, TENSORS(a, b))) return NULL;
  int a_rank = a->shape.rank, b_rank = b->shape.rank;
  gb_shape stack;
  const char *problem = NULL;
  if (a_rank == 0 || b_rank == 0)
    problem = "each needs a dimension";
  else if (a->shape.dim[a_rank - 1] != b->shape.dim[MAX(b_rank - 2, 0)])
    problem = "the inner sizes differ";
  else if (!stack_shape(a, b, &stack))
    problem = "the batch dimensions do not broadcast";
  if (problem)
    return FAIL_PAIR(GB_ERR_SHAPE, a, "left operand", b, "right operand",
                     "shapes %s and %s cannot be multiplied: %s.", SHAPE_TEXT(a->shape),
                     SHAPE_TEXT(b->shape), problem);

  if (b_rank == 1)
    return op_squeeze(times_matrix(a, (Factor){op_unsqueeze(b, 1)}, ABSENT, dtype), a_rank - 1);
  if (b_rank == 2) return times_matrix(a, (Factor){b}, ABSENT, dtype);
  Tensor *c =
      op_product((Factor){a_rank == 1 ? op_unsqueeze(a, 0) : a}, (Factor){b}, ABSENT, dtype);
  return a_rank == 1 ? op_squeeze(c, b_rank - 2) : c;
}
PUBLIC_OP(matmul, TAKES(gb_tensor *a, gb_tensor *b), op_matmul(arg(a), arg(b)))

static Tensor *linear(Tensor *x, Tensor *weight, Tensor *bias) {
  gb_dtype dtype;
  if (!x || !weight || !bias || !common_float_type(&dtype, TENSORS(x, weight, bias))) return NULL;
  if (x->shape.rank == 0 || weight->shape.rank != 2 ||
      x->shape.dim[x->shape.rank - 1] != weight->shape.dim[1])
    return FAIL_PAIR(GB_ERR_SHAPE, x, "input", weight, "weight",
                     "input %s does not fit weight %s: they must be [..., in] and [out, in].",
                     SHAPE_TEXT(x->shape), SHAPE_TEXT(weight->shape));
  if (bias != ABSENT && !broadcasts_to(&bias->shape, &GB_SHAPE(weight->shape.dim[0])))
    return FAIL_PAIR(GB_ERR_SHAPE, bias, "bias", weight, "weight",
                     "bias %s does not fit weight %s: they must be [out] and [out, in].",
                     SHAPE_TEXT(bias->shape), SHAPE_TEXT(weight->shape));
  return times_matrix(x, (Factor){weight, true}, bias, dtype);
}
PUBLIC_OP(linear, TAKES(gb_tensor *x, gb_tensor *weight, gb_tensor *bias),
          linear(arg(x), arg(weight), optional_arg(bias)))
