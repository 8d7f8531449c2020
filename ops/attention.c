#include "ops/attention_blocks.h"
#include "ops/ops.h"
#include "tensor/blas.h"

static Tensor *flipped(Tensor *x) {
  return x ? op_transpose(x, x->shape.rank - 2, x->shape.rank - 1) : NULL;
}

/* The softmax weights in ordinary ops, for what the fused kernels leave out: higher derivatives,
 * the gradient of a mask, and empty tensors. */
static Tensor *composed_weights(const Attention *attention, Tensor *q, Tensor *k, Tensor *mask) {
  Tensor *scores = op_scale(op_matmul(q, flipped(k)), attention->scale);
  if (mask != ABSENT) scores = op_add(scores, mask);
  if (!scores || scores->numel == 0) return scores;
  const int64_t *last = scores->shape.dim + scores->shape.rank - 2;
  if (attention->causal)
    scores = op_where(op_tril(tensor_full(GB_BOOL, &GB_SHAPE(last[0], last[1]), 1), 0), scores,
                      scalar(-INFINITY));
  Tensor *blind = op_eq(reduce_values(scores, REDUCE_MAX, last_dim(scores)), scalar(-INFINITY));
  return op_where(blind, scalar(0), op_softmax(op_where(blind, scalar(0), scores), -1, false));
}

static bool composed_backward(Backprop *b, Tensor *const *inputs, Tensor **grads) {
  const Attention *attention = b->attrs;
  Tensor *weights = composed_weights(attention, inputs[QUERY], inputs[KEY], inputs[MASK]);
  Tensor *pull = op_mul(weights, op_matmul(b->grad, flipped(inputs[VALUE])));
  Tensor *scores =
      op_scale(op_sub(pull, op_mul(weights, op_sum(pull, last_dim(pull)))), attention->scale);
  grads[QUERY] = op_matmul(scores, inputs[KEY]);
  grads[KEY] = op_matmul(flipped(scores), inputs[QUERY]);
  return (grads[VALUE] = op_matmul(flipped(weights), b->grad));
}

static bool feeds_head(const Trace *trace, int input, const int64_t *index, Region *region) {
  for (int d = 0; d < trace->inputs[input].layout.shape.rank - 2; d++)
    region_pin(region, d, index[d]);
  return true;
}

static const Op backward_op = {"attention_backward", .feeds = feeds_head};

static Tensor *attention_derivative(Backprop *b, int input) {
  Tensor *inputs[WEIGHTS + 1], *grads[VALUE + 1];
  for (input = QUERY; input <= WEIGHTS; input++)
    if (!(inputs[input] = saved(b, input))) return NULL;
  bool fused = !is_recording(b);
  if (!(fused ? attend_backward(b->attrs, inputs, b->grad, grads)
              : composed_backward(b, inputs, grads)))
    return NULL;
  for (input = QUERY; input <= VALUE; input++) {
    if (fused)
      RECORD(&backward_op, grads[input], NULL, b->grad, inputs[QUERY], inputs[KEY], inputs[VALUE]);
    if (!give_gradient(b, input, grads[input])) return NULL;
  }
  b->finished = true;
  return ABSENT;
}

/* A mask's -inf is never the cause, since a row that is all masked gives zeros. */
static bool feeds_attention(const Trace *trace, int input, const int64_t *index, Region *region) {
  int row = trace->output.layout.shape.rank - 2;
  if (input == QUERY || input == MASK) region_pin(region, row, index[row]);
  if (input == KEY && ((const Attention *)trace->attrs)->causal) region->end[row] = index[row] + 1;
  if (input == VALUE) region_pin(region, row + 1, index[row + 1]);
  feeds_head(trace, input, index, region);
  if (input != MASK) return input != WEIGHTS;
  double value;
  while (snapshot_read(&trace->inputs[MASK], region->begin, &value) && value < INFINITY)
    if (++region->begin[row + 1] == region->end[row + 1]) return false;
  return true;
}

#define EVERYTHING (SAVE(QUERY) | SAVE(KEY) | SAVE(VALUE) | SAVE(MASK) | SAVE(WEIGHTS))
static const Op attention_op = {"attention",
                                attention_derivative,
                                {EVERYTHING, EVERYTHING, EVERYTHING},
                                sizeof(Attention),
                                .feeds = feeds_attention};

/* On success `scores` is [..., queries, keys]. */
static bool check_shapes(const Tensor *q, const Tensor *k, const Tensor *v, gb_shape *scores) {
  const Tensor *inputs[] = {q, k, v};
  int64_t rows[VALUE + 1] = {0}, widths[VALUE + 1] = {0};
  bool fit = true;
  *scores = SCALAR_SHAPE;
  for (int i = QUERY; i <= VALUE && fit; i++) {
    gb_shape heads = inputs[i]->shape;
    heads.rank -= 2;
    if (!(fit = heads.rank >= 0 && broadcast_with(scores, &heads))) break;
    rows[i] = heads.dim[heads.rank];
    widths[i] = heads.dim[heads.rank + 1];
    fit = MAX(rows[i], widths[i]) <= MAX_BLAS_SIZE;
  }
  scores->dim[scores->rank++] = rows[QUERY];
  scores->dim[scores->rank++] = rows[KEY];
  if (fit && widths[QUERY] == widths[KEY] && rows[KEY] == rows[VALUE]) return check_shape(scores);
  return FAIL_PAIR(
      GB_ERR_SHAPE, q, "query", k, "key",
      "q %s, k %s and v %s must be [..., queries, width], [..., keys, width] and [..., keys, any].",
      SHAPE_TEXT(q->shape), SHAPE_TEXT(k->shape), SHAPE_TEXT(v->shape));
}

/* Floats to add, with contiguous rows. */
static Tensor *additive_mask(Tensor *mask, const gb_shape *scores, gb_dtype dtype) {
  if (mask == ABSENT) return mask;
  if (!broadcasts_to(&mask->shape, scores)) {
    blame_operand(REJECT(GB_ERR_SHAPE, "mask %s does not broadcast to the scores, %s.",
                         SHAPE_TEXT(mask->shape), SHAPE_TEXT(*scores)),
                  mask, "mask");
    return NULL;
  }
  if (mask->dtype != GB_BOOL && !require_float(mask, "mask, unless it is bool,")) return NULL;
  gb_shape rows = mask->shape;
  broadcast_with(&rows, &GB_SHAPE(scores->dim[scores->rank - 1]));
  if (mask->dtype == GB_BOOL)
    mask = op_where(mask, tensor_zeros(dtype, &SCALAR_SHAPE), scalar(-INFINITY));
  return op_expand(op_contiguous(op_expand(op_cast(mask, dtype), &rows)), scores);
}

static Tensor *for_all_heads(Tensor *x, gb_shape shape, gb_dtype dtype) {
  for (int back = 1; back <= 2; back++)
    shape.dim[shape.rank - back] = x->shape.dim[x->shape.rank - back];
  if (!same_shape(&shape, &x->shape)) x = check_shape(&shape) ? op_expand(x, &shape) : NULL;
  return op_cast(x, dtype);
}

static Tensor *attention(Tensor *q, Tensor *k, Tensor *v, Tensor *mask,
                         gb_attention_options options) {
  gb_dtype dtype;
  gb_shape scores;
  if (!q || !k || !v || !mask || !common_float_type(&dtype, TENSORS(q, k, v)) ||
      !check_shapes(q, k, v, &scores))
    return NULL;
  if (!isfinite(options.scale)) return FAIL(GB_ERR_ARGUMENT, "the scale is %g.", options.scale);
  double width = (double)MAX(q->shape.dim[q->shape.rank - 1], 1);
  Attention attention = {options.causal, options.scale != 0 ? options.scale : 1 / sqrt(width)};
  Tensor *inputs[] = {q, k, v, additive_mask(mask, &scores, dtype), ABSENT};
  bool tracked = false, empty = false;
  for (int i = QUERY; i <= VALUE; i++) {
    if (!inputs[MASK] || !(inputs[i] = for_all_heads(inputs[i], scores, dtype))) return NULL;
    tracked |= requires_grad(inputs[i]);
    empty |= inputs[i]->numel == 0;
  }
  if (empty || requires_grad(inputs[MASK]))
    return op_matmul(composed_weights(&attention, inputs[QUERY], inputs[KEY], inputs[MASK]),
                     inputs[VALUE]);
  Tensor *out = attend(&attention, inputs, tracked && !grad_state.no_grad);
  return record(&attention_op, out, &attention, WEIGHTS + 1, inputs);
}

PUBLIC_OP(attention, TAKES(gb_tensor *q, gb_tensor *k, gb_tensor *v, gb_attention_options options),
          attention(arg(q), arg(k), arg(v), ABSENT, options))
PUBLIC_OP(attention_masked,
          TAKES(gb_tensor *q, gb_tensor *k, gb_tensor *v, gb_tensor *mask,
                gb_attention_options options),
          attention(arg(q), arg(k), arg(v), optional_arg(mask), options))
