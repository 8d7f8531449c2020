/* A convolution ties three tensors together: image, weight and result. One op computes any of them
 * from the other two, so it is its own derivative. It unfolds a cache-sized band of one image at a
 * time into columns, and multiplies those. */
#include "ops/ops.h"
#include "tensor/blas.h"
#include "tensor/parallel.h"

#include <string.h>

enum { IMAGE, WEIGHT, RESULT, BIAS };
enum { BAND_ELEMENTS = 1 << 16, MIN_BAND_COLUMNS = 192 };

typedef struct {
  int wanted;
  gb_conv_options options;
  gb_shape shapes[3];
} Conv;

typedef struct {
  const Conv *conv;
  /* Contiguous. In backward the weight is transposed, and if wanted has one copy per part. */
  Tensor *tensors[4];
  Tensor *padded, *columns;    /* scratch, with a row per part */
  Windows windows;             /* of one group, on the padded image */
  int64_t filters, taps, band; /* per group; per filter; rows of the result per band */
} Job;

/* Copies one group's planes into the middle of the padded image, or back out of it. */
static void move_planes(const Job *job, char *padded, int64_t item, bool inwards) {
  const Tensor *image = job->tensors[IMAGE];
  const Windows *w = &job->windows;
  int64_t height = image->shape.dim[2], width = image->shape.dim[3],
          padding = job->conv->options.padding;
  for (int64_t plane = 0; plane < w->planes; plane++) {
    int64_t corner = (plane * w->height + padding) * w->width + padding;
    Matrix inner = {padded + corner * (int64_t)dtype_size(image->dtype), w->width, 1};
    Matrix plain = {element_at(image, (item * w->planes + plane) * height * width), width, 1};
    kernels_for(image->dtype)
        ->convert[image->dtype](height, width, inwards ? inner : plain, inwards ? plain : inner);
  }
}

static void run_band(const Job *job, int part, int64_t item, int64_t first_row) {
  gb_dtype dtype = job->padded->dtype;
  const Kernels *kernels = kernels_for(dtype);
  int wanted = job->conv->wanted;
  Windows w = job->windows;
  int64_t pixels = w.out_height * w.out_width, group = item % job->conv->options.groups;
  w.out_height = MIN(job->band, w.out_height - first_row);
  int64_t count = w.out_height * w.out_width;
  int64_t copy = wanted == WEIGHT ? part * job->conv->options.groups : 0;

  void *image =
      element_at(job->padded, part * job->padded->stride[0] + first_row * w.stride * w.width);
  Matrix columns = {element_at(job->columns, part * job->columns->stride[0]), count, 1};
  Matrix weight = {element_at(job->tensors[WEIGHT], (copy + group) * job->filters * job->taps),
                   wanted == RESULT ? job->taps : job->filters, 1};
  Matrix result = {
      element_at(job->tensors[RESULT], item * job->filters * pixels + first_row * w.out_width),
      pixels, 1};
  if (wanted == IMAGE) {
    gemm(&(Gemm){dtype, job->taps, count, job->filters, weight, result, columns});
    kernels->fold(&w, image, columns.data);
    return;
  }
  kernels->unfold(&w, columns.data, image);
  Matrix bias = {
      job->tensors[BIAS] == ABSENT ? NULL : element_at(job->tensors[BIAS], group * job->filters), 1,
      0};
  if (wanted == RESULT)
    gemm(&(Gemm){dtype, job->filters, count, job->taps, weight, columns, result, false, bias});
  else
    gemm(&(Gemm){dtype, job->taps, job->filters, count, columns, transposed(result), weight, true});
}

/* An item is one group of one image. */
static double run_items(const void *context, int part, int64_t begin, int64_t end) {
  const Job *job = context;
  bool to_image = job->conv->wanted == IMAGE;
  char *padded = element_at(job->padded, part * job->padded->stride[0]);
  for (int64_t item = begin; item < end; item++) {
    if (to_image || item == begin)
      memset(padded, 0, (size_t)job->padded->stride[0] * dtype_size(job->padded->dtype));
    if (!to_image) move_planes(job, padded, item, true);
    for (int64_t row = 0; row < job->windows.out_height; row += job->band)
      run_band(job, part, item, row);
    if (to_image) move_planes(job, padded, item, false);
  }
  return 0;
}

static Job plan(const Conv *conv) {
  const int64_t *image = conv->shapes[IMAGE].dim, *weight = conv->shapes[WEIGHT].dim,
                *result = conv->shapes[RESULT].dim;
  const gb_conv_options *options = &conv->options;
  int64_t margin = 2 * (int64_t)options->padding;
  Job job = {conv, .filters = weight[0] / options->groups,
             .taps = weight[1] * weight[2] * weight[3],
             .windows = {weight[1], image[2] + margin, image[3] + margin, weight[2], weight[3],
                         options->stride, options->dilation, result[2], result[3]}};
  int64_t most_rows = divide_up(MAX(BAND_ELEMENTS / job.taps, MIN_BAND_COLUMNS), result[3]);
  job.band = divide_up(result[2], divide_up(result[2], most_rows));
  return job;
}

static Tensor *scratch(gb_dtype dtype, int parts, int64_t elements) {
  return tensor_new(dtype, &GB_SHAPE(parts, (elements / MAX_VECTOR_BYTES + 2) * MAX_VECTOR_BYTES));
}

/* Each group's weights are a matrix of filters by taps. The products of the backward pass are
 * faster on its transpose. */
static Tensor *transposed_groups(const Tensor *weight, int64_t rows, int64_t columns) {
  Tensor *out = weight ? tensor_new(weight->dtype, &weight->shape) : NULL;
  for (int64_t at = 0; out && at < out->numel; at += rows * columns)
    kernels_for(out->dtype)
        ->convert[out->dtype](columns, rows, (Matrix){element_at(out, at), rows, 1},
                              (Matrix){element_at(weight, at), 1, columns});
  return out;
}

static Tensor *compute(const Conv *conv, Tensor *const *inputs, gb_dtype dtype) {
  Job job = plan(conv);
  const Windows *w = &job.windows;
  int64_t items = conv->shapes[IMAGE].dim[0] * conv->options.groups;
  int64_t work = gemm_work(MAX(job.filters, 16), w->out_height * w->out_width, job.taps);
  int parts = parallel_parts(items, work);
  gb_shape shape = conv->shapes[conv->wanted];
  if (items == 0) return tensor_zeros(dtype, &shape);

  double bound = 2;
  for (int i = IMAGE; i <= BIAS; i++) {
    if (!(job.tensors[i] = inputs[i] == ABSENT ? ABSENT : as_contiguous(inputs[i], dtype)))
      return NULL;
    if (inputs[i] != ABSENT && i != BIAS) bound *= bound_of_tensor(inputs[i]);
  }
  Tensor *out = job.tensors[conv->wanted] =
      conv->wanted == WEIGHT ? tensor_zeros(dtype, &GB_SHAPE(parts, shape.dim[0], shape.dim[1],
                                                             shape.dim[2], shape.dim[3]))
                             : tensor_new(dtype, &shape);
  job.padded = scratch(dtype, parts, w->planes * w->height * w->width);
  job.columns = scratch(dtype, parts, job.taps * job.band * w->out_width);
  if (conv->wanted == IMAGE)
    job.tensors[WEIGHT] = transposed_groups(job.tensors[WEIGHT], job.filters, job.taps);
  if (!out || !job.tensors[WEIGHT] || !job.padded || !job.columns) return NULL;
  parallel_for(items, work, run_items, &job);

  const int64_t terms[] = {job.filters * w->window_height * w->window_width,
                           items * w->out_height * w->out_width, job.taps};
  bound = bound * (double)terms[conv->wanted] + bound_of_tensor(inputs[BIAS]);
  if (conv->wanted == WEIGHT)
    out = transposed_groups(reduce_values(out, REDUCE_SUM, (Reduced){0, 1}), job.taps, job.filters);
  return with_bound(out, estimated_bound(bound));
}

static Tensor *op_conv(const Conv *conv, Tensor *const *inputs, gb_dtype dtype);

static Tensor *conv_derivative(Backprop *b, int input) {
  if (input == BIAS) return op_sum(b->grad, (Reduced){2, 4});
  Conv conv = *(const Conv *)b->attrs;
  int third = IMAGE + WEIGHT + RESULT - conv.wanted - input;
  Tensor *inputs[] = {ABSENT, ABSENT, ABSENT, ABSENT};
  inputs[conv.wanted] = b->grad;
  inputs[third] = saved(b, third);
  conv.wanted = input;
  return inputs[third] ? op_conv(&conv, inputs, b->grad->dtype) : NULL;
}

static bool feeds_conv(const Trace *trace, int input, const int64_t *index, Region *region) {
  const Conv *conv = trace->attrs;
  const int64_t *weight = conv->shapes[WEIGHT].dim;
  int64_t filters = weight[0] / conv->options.groups, padding = conv->options.padding;
  bool backwards = conv->wanted == IMAGE;
  if (conv->wanted == WEIGHT) {
    region_pin(region, 1, input == RESULT ? index[0] : index[0] / filters * weight[1] + index[1]);
    return true;
  }
  int64_t group = index[1] / (backwards ? weight[1] : filters);
  if (input == WEIGHT || input == BIAS) {
    if (backwards) region_of_windows(region, 0, group, filters, filters, false);
    region_pin(region, backwards, backwards ? index[1] % weight[1] : index[1]);
    return true;
  }
  int64_t channels = backwards ? filters : weight[1];
  region_pin(region, 0, index[0]);
  region_of_windows(region, 1, group, channels, channels, false);
  for (int d = 2; d < 4; d++) {
    region_of_windows(region, d, index[d] + (backwards ? padding : 0),
                      (weight[d] - 1) * conv->options.dilation + 1, conv->options.stride,
                      backwards);
    region->begin[d] -= backwards ? 0 : padding;
    region->end[d] -= backwards ? 0 : padding;
    region->gap[d] = backwards ? 0 : conv->options.dilation - 1;
  }
  return true;
}

static const Op conv_op = {
    "conv2d",
    conv_derivative,
    {SAVE(WEIGHT) | SAVE(RESULT), SAVE(IMAGE) | SAVE(RESULT), SAVE(IMAGE) | SAVE(WEIGHT)},
    sizeof(Conv),
    .broadcasts = true,
    .feeds = feeds_conv};

static Tensor *op_conv(const Conv *conv, Tensor *const *inputs, gb_dtype dtype) {
  return record(&conv_op, compute(conv, inputs, dtype), conv, BIAS + 1, inputs);
}

static const char *result_shape(const gb_shape *x, const gb_shape *weight, gb_conv_options options,
                                gb_shape *result) {
  if (x->rank != 4 || weight->rank != 4)
    return "they must be [batch, in, height, width] and [out, in / groups, height, width]";
  if (shape_numel(weight) == 0) return "the weight is empty";
  if (x->dim[1] % options.groups || x->dim[1] / options.groups != weight->dim[1] ||
      weight->dim[0] % options.groups)
    return "the numbers of channels do not agree";
  *result = GB_SHAPE(x->dim[0], weight->dim[0], 0, 0);
  gb_shape padded = GB_SHAPE(weight->dim[1], 0, 0);
  for (int d = 2; d < 4; d++) {
    int64_t size = padded.dim[d - 1] = x->dim[d] + 2 * (int64_t)options.padding;
    if (size == 0 || weight->dim[d] - 1 > (size - 1) / options.dilation)
      return "the window is larger than the padded image";
    result->dim[d] = (size - 1 - (weight->dim[d] - 1) * options.dilation) / options.stride + 1;
  }
  double pixels = (double)padded.dim[0] * (double)padded.dim[1] * (double)padded.dim[2];
  return pixels > MAX_BLAS_SIZE || weight->dim[0] > MAX_BLAS_SIZE
             ? "a padded image is past the limit of 2^31 - 1 elements"
             : NULL;
}

static Tensor *conv2d(Tensor *x, Tensor *weight, Tensor *bias, gb_conv_options options) {
  gb_dtype dtype;
  if (!x || !weight || !bias || !common_float_type(&dtype, TENSORS(x, weight, bias))) return NULL;
  if (x->shape.rank == 3) return op_squeeze(conv2d(op_unsqueeze(x, 0), weight, bias, options), 0);
  if (options.stride < 0 || options.padding < 0 || options.dilation < 0 || options.groups < 0)
    return FAIL(GB_ERR_ARGUMENT, "stride, padding, dilation and groups cannot be negative.");
  Conv conv = {
      RESULT,
      {MAX(options.stride, 1), options.padding, MAX(options.dilation, 1), MAX(options.groups, 1)},
      {x->shape, weight->shape}};
  const char *problem = result_shape(&x->shape, &weight->shape, conv.options, &conv.shapes[RESULT]);
  if (problem)
    return FAIL_PAIR(GB_ERR_SHAPE, x, "input", weight, "weight",
                     "input %s does not fit weight %s: %s.", SHAPE_TEXT(x->shape),
                     SHAPE_TEXT(weight->shape), problem);
  if (bias != ABSENT && !same_shape(&bias->shape, &GB_SHAPE(weight->shape.dim[0])))
    return FAIL_PAIR(GB_ERR_SHAPE, bias, "bias", weight, "weight",
                     "bias %s does not fit weight %s: it must be [out].", SHAPE_TEXT(bias->shape),
                     SHAPE_TEXT(weight->shape));
  return op_conv(&conv, (Tensor *[]){x, weight, ABSENT, bias}, dtype);
}
PUBLIC_OP(conv2d, TAKES(gb_tensor *x, gb_tensor *weight, gb_tensor *bias, gb_conv_options options),
          conv2d(arg(x), arg(weight), optional_arg(bias), options))
