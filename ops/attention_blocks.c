#include "ops/attention_blocks.h"

#include "autograd/node.h"
#include "tensor/blas.h"
#include "tensor/parallel.h"
#include "tensor/values.h"

enum { QUERY_BLOCK = 64, KEPT_KEYS_PER_WIDTH = 8 };

typedef struct {
  Attention attention;
  const Tensor *inputs[WEIGHTS + 1];
  Tensor *out; /* or its gradient */
  Tensor *grads[VALUE + 1];
  Tensor *scratch; /* two blocks of scores per part */
  bool backward;
  gb_shape heads;
  int64_t queries, keys, width, value_width;
  int64_t block; /* queries at a time */
} Job;

typedef struct {
  const int64_t *head;
  int64_t first, rows;
  int64_t keys; /* that any of these queries can see */
} Block;

static Matrix rows_from(const Tensor *x, const int64_t *head, int64_t row) {
  if (x == ABSENT) return (Matrix){0};
  int rank = x->shape.rank - 2;
  return (Matrix){element_at(x, offset_of(rank, x->stride, head) + row * x->stride[rank]),
                  x->stride[rank], x->stride[rank + 1]};
}

static void multiply(const Job *job, int64_t m, int64_t n, int64_t k, Matrix a, Matrix b, Matrix c,
                     bool accumulate) {
  gemm(&(Gemm){job->out->dtype, m, n, k, a, b, c, accumulate});
}

static Matrix softmax_weights(const Job *job, Block block, void *scratch) {
  const Tensor *kept = job->inputs[WEIGHTS];
  Matrix weights = {kept == ABSENT ? scratch : rows_from(kept, block.head, block.first).data,
                    block.keys, 1};
  if (job->backward && kept != ABSENT) return weights;
  multiply(job, block.rows, block.keys, job->width,
           rows_from(job->inputs[QUERY], block.head, block.first),
           transposed(rows_from(job->inputs[KEY], block.head, 0)), weights, false);
  kernels_for(job->out->dtype)
      ->masked_softmax(block.rows, block.keys, job->attention.causal ? block.first + 1 : block.keys,
                       job->attention.scale, weights.data,
                       rows_from(job->inputs[MASK], block.head, block.first));
  return weights;
}

/* dV += P' dO;  dS = scale softmax_backward(dO V');  dQ = dS K;  dK += dS' Q */
static void backward_block(const Job *job, Block block, Matrix weights, void *scratch) {
  const int64_t *head = block.head;
  Matrix grad = rows_from(job->out, head, block.first), scores = {scratch, block.keys, 1};
  multiply(job, block.keys, job->value_width, block.rows, transposed(weights), grad,
           rows_from(job->grads[VALUE], head, 0), true);
  multiply(job, block.rows, block.keys, job->value_width, grad,
           transposed(rows_from(job->inputs[VALUE], head, 0)), scores, false);
  kernels_for(job->out->dtype)
      ->softmax_backward(false, block.rows, block.keys, job->attention.scale, scratch, scratch,
                         weights.data);
  multiply(job, block.rows, job->width, block.keys, scores, rows_from(job->inputs[KEY], head, 0),
           rows_from(job->grads[QUERY], head, block.first), false);
  multiply(job, block.keys, job->width, block.rows, transposed(scores),
           rows_from(job->inputs[QUERY], head, block.first), rows_from(job->grads[KEY], head, 0),
           true);
}

static double run_heads(const void *context, int part, int64_t begin, int64_t end) {
  const Job *job = context;
  int64_t head[MAX_RANK] = {0}, own = part * job->scratch->stride[0];
  index_at(&job->heads, begin, head);
  for (int64_t i = begin; i < end; i++, next_index(&job->heads, head))
    for (int64_t first = 0; first < job->queries; first += job->block) {
      Block block = {head, first, MIN(job->block, job->queries - first), job->keys};
      if (job->attention.causal) block.keys = MIN(first + block.rows, job->keys);
      Matrix weights = softmax_weights(job, block, element_at(job->scratch, own));
      if (job->backward)
        backward_block(job, block, weights,
                       element_at(job->scratch, own + job->scratch->stride[1]));
      else
        multiply(job, block.rows, job->value_width, block.keys, weights,
                 rows_from(job->inputs[VALUE], head, 0), rows_from(job->out, head, first), false);
    }
  return 0;
}

static Tensor *with_contiguous_rows(Tensor *x) {
  if (x == ABSENT) return x;
  int last = x->shape.rank - 1;
  Matrix matrix = {NULL, x->stride[last - 1], x->stride[last]};
  bool usable =
      matrix.column_stride == 1 && blas_accepts(matrix, x->shape.dim[last - 1], x->shape.dim[last]);
  return usable ? x : tensor_copy(x, x->dtype);
}

/* Heads are usually views across a [batch, time, channels] tensor. In the same order, a result
 * reshapes back to that without a copy. */
static Tensor *ordered_like(const Tensor *model, int64_t width) {
  Layout layout = {model->shape};
  int last = model->shape.rank - 1, order[MAX_RANK];
  order_by_stride(last, model->stride, order);
  layout.stride[last] = 1;
  int64_t step = layout.shape.dim[last] = width;
  if (!check_shape(&layout.shape)) return NULL;
  for (int i = last; i-- > 0; step *= layout.shape.dim[order[i]]) layout.stride[order[i]] = step;
  return tensor_dense(model->dtype, &layout);
}

static bool prepare(Job *job, Tensor *const *inputs) {
  for (int i = QUERY; i <= WEIGHTS; i++)
    if (!(job->inputs[i] = i <= VALUE ? with_contiguous_rows(inputs[i]) : inputs[i])) return false;
  job->heads = inputs[QUERY]->shape;
  int rank = job->heads.rank -= 2;
  job->queries = job->heads.dim[rank];
  job->width = job->heads.dim[rank + 1];
  job->keys = inputs[VALUE]->shape.dim[rank];
  job->value_width = inputs[VALUE]->shape.dim[rank + 1];
  /* A causal block skips the keys after its last query, so short sequences gain from small ones. */
  job->block = job->attention.causal && job->keys <= 2 * (int64_t)QUERY_BLOCK ? QUERY_BLOCK / 2
                                                                              : QUERY_BLOCK;
  return true;
}

static bool run(Job *job) {
  int64_t heads = shape_numel(&job->heads),
          work = gemm_work(job->queries, job->keys, 4 * job->width + 64);
  job->scratch = tensor_new(job->out->dtype,
                            &GB_SHAPE(parallel_parts(heads, work), 2, QUERY_BLOCK * job->keys));
  if (job->scratch) parallel_for(heads, work, run_heads, job);
  return job->scratch;
}

Tensor *attend(const Attention *attention, Tensor **inputs, bool keep) {
  Job job = {*attention};
  if (!prepare(&job, inputs) || !(job.out = ordered_like(job.inputs[QUERY], job.value_width)))
    return NULL;
  if (keep && job.keys <= KEPT_KEYS_PER_WIDTH * job.width) {
    gb_shape shape = job.out->shape;
    shape.dim[shape.rank - 1] = job.keys;
    if (!(job.inputs[WEIGHTS] = inputs[WEIGHTS] = tensor_new(job.out->dtype, &shape))) return NULL;
    if (attention->causal && grad_state.recorder) /* a checkpoint compares the gaps too */
      tensor_clear(inputs[WEIGHTS]);
  }
  return run(&job) ? job.out : NULL;
}

bool attend_backward(const Attention *attention, Tensor *const *inputs, Tensor *grad,
                     Tensor **grads) {
  Job job = {*attention, .backward = true};
  if (!prepare(&job, inputs) || !(job.out = with_contiguous_rows(grad))) return false;
  for (int i = QUERY; i <= VALUE; i++) {
    if (!(grads[i] = job.grads[i] =
              ordered_like(job.inputs[i], i == VALUE ? job.value_width : job.width)))
      return false;
    if (i != QUERY) tensor_clear(grads[i]);
  }
  return run(&job);
}
