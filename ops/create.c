/* Tensors from data, from constants and from random numbers. */
#include "ops/ops.h"
#include "tensor/parallel.h"
#include "tensor/random.h"

static const Op data_op = {"data"};

static Tensor *as_data(Tensor *x) { return record(&data_op, x, NULL, 0, NULL); }

typedef struct {
  Tensor *out;
  const char *data;
} Import;

static double import_part(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Import *import = context;
  gb_dtype dtype = import->out->dtype;
  MapInput from = {import->data + begin * (int64_t)dtype_size(dtype), -1};
  return kernels_for(dtype)->map[KERNEL_copy](1, end - begin, element_at(import->out, begin), 0,
                                              &from, no_constants);
}

static Tensor *from_data(gb_dtype dtype, const void *data, gb_shape shape) {
  Tensor *out = tensor_new(dtype, &shape);
  if (!out || out->numel == 0) return out;
  if (!data) return FAIL(GB_ERR_ARGUMENT, "the data for shape %s is NULL.", SHAPE_TEXT(shape));
  return as_data(with_bound(out, parallel_for(out->numel, 1, import_part, &(Import){out, data})));
}

PUBLIC_OP(from_f32, TAKES(const float *data, gb_shape shape), from_data(GB_F32, data, shape))
PUBLIC_OP(from_f64, TAKES(const double *data, gb_shape shape), from_data(GB_F64, data, shape))
PUBLIC_OP(from_i64, TAKES(const int64_t *data, gb_shape shape), from_data(GB_I64, data, shape))
PUBLIC_OP(from_bool, TAKES(const bool *data, gb_shape shape), from_data(GB_BOOL, data, shape))

PUBLIC_OP(scalar, TAKES(double value), as_data(scalar(value)))
PUBLIC_OP(zeros, TAKES(gb_shape shape), tensor_zeros(GB_F32, &shape))
PUBLIC_OP(ones, TAKES(gb_shape shape), tensor_full(GB_F32, &shape, 1))
PUBLIC_OP(full, TAKES(gb_shape shape, double value), as_data(tensor_full(GB_F32, &shape, value)))

static Tensor *arange(int64_t start, int64_t end, int64_t step) {
  if (step == 0 || (end != start && (end > start) != (step > 0)))
    return FAIL(GB_ERR_ARGUMENT, "a step of %lld does not lead from %lld to %lld.", (long long)step,
                (long long)start, (long long)end);
  uint64_t distance = step > 0 ? (uint64_t)end - (uint64_t)start : (uint64_t)start - (uint64_t)end;
  uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
  uint64_t count = distance ? (distance - 1) / stride + 1 : 0;
  Tensor *out = tensor_new(GB_I64, &GB_SHAPE((int64_t)MIN(count, INT64_MAX)));
  for (uint64_t i = 0; out && i < count; i++)
    ((uint64_t *)out->data)[i] = (uint64_t)start + i * (uint64_t)step;
  return out;
}
PUBLIC_OP(arange, TAKES(int64_t start, int64_t end, int64_t step), arange(start, end, step))

PUBLIC_OP(rand, TAKES(gb_shape shape), tensor_random(GB_F32, &shape, false))
PUBLIC_OP(randn, TAKES(gb_shape shape), tensor_random(GB_F32, &shape, true))

/* Up to 2^40 the 53 random bits leave a bias of at most 1 in 8,192. */
static Tensor *random_integers(int64_t high, gb_shape shape) {
  if (high < 1 || high > (int64_t)1 << 40)
    return FAIL(GB_ERR_ARGUMENT, "high is %lld, but must be 1 to 2^40.", (long long)high);
  return op_cast(op_scale(tensor_random(GB_F64, &shape, false), (double)high), GB_I64);
}
PUBLIC_OP(randint, TAKES(int64_t high, gb_shape shape), random_integers(high, shape))

static const Op detach_op = {"detach", .is_view = true};

static Tensor *detach(Tensor *x) { return RECORD(&detach_op, x ? tensor_alias(x) : NULL, NULL, x); }

PUBLIC_OP(detach, TAKES(gb_tensor *x), detach(arg(x)))
static Tensor *copy_of(Tensor *x) {
  return x && !x->is_scalar ? op_copy_as(x, x->dtype) : op_clone(x);
}
PUBLIC_OP(clone, TAKES(gb_tensor *x), copy_of(arg(x)))
PUBLIC_OP(cast, TAKES(gb_tensor *x, gb_dtype dtype), op_cast(arg(x), dtype))
