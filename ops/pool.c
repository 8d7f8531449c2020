/* Pooling over the last two dimensions. */
#include "ops/ops.h"
#include "tensor/parallel.h"

typedef struct {
  Windows windows;
  bool adjoint; /* of an average: from the pooled values to the image */
} Pooling;

typedef struct {
  Pooling pooling;
  Tensor *image, *pooled;
  Tensor *where; /* for a maximum */
} Job;

static double pool_planes(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Job *job = context;
  Windows w = job->pooling.windows;
  w.planes = end - begin;
  int64_t first = begin * w.out_height * w.out_width;
  void *image = element_at(job->image, begin * w.height * w.width),
       *pooled = element_at(job->pooled, first);
  const Kernels *kernels = kernels_for(job->image->dtype);
  if (job->where)
    kernels->max_pool(&w, pooled, element_at(job->where, first), image);
  else
    kernels->average_pool(&w, job->pooling.adjoint, pooled, image);
  return 0;
}

static void run(const Job *job) {
  const Windows *w = &job->pooling.windows;
  parallel_for(w->planes, w->out_height * w->out_width * w->window_height * w->window_width,
               pool_planes, job);
}

static bool plan_windows(const Tensor *x, int size, int stride, Windows *w) {
  if (!x || !require_float(x, "input")) return false;
  if (size < 1 || stride < 0)
    return FAIL(GB_ERR_ARGUMENT, "size is %d and stride %d, but both must be positive.", size,
                stride);
  int rank = x->shape.rank;
  if (rank < 3 || rank > 4 || x->shape.dim[rank - 2] < size || x->shape.dim[rank - 1] < size ||
      shape_span(&x->shape, rank - 2, rank) > INT32_MAX) {
    blame_operand(REJECT(GB_ERR_SHAPE,
                         "input %s must be [batch, channels, height, width], with room for a "
                         "window of %d and under 2^31 pixels.",
                         SHAPE_TEXT(x->shape), size),
                  x, "input");
    return false;
  }
  int64_t height = x->shape.dim[rank - 2], width = x->shape.dim[rank - 1];
  int64_t step = MIN(stride ? stride : size, MAX(height, width));
  *w = (Windows){shape_span(&x->shape, 0, rank - 2),
                 height,
                 width,
                 size,
                 size,
                 step,
                 1,
                 (height - size) / step + 1,
                 (width - size) / step + 1};
  return true;
}

static gb_shape with_plane(const Tensor *x, int64_t height, int64_t width) {
  gb_shape shape = x->shape;
  shape.dim[shape.rank - 2] = height;
  shape.dim[shape.rank - 1] = width;
  return shape;
}

/* To autograd this is a gather, by the places where the kernel found the maxima. */
static Tensor *max_pool(Tensor *x, int size, int stride) {
  Windows w;
  if (!plan_windows(x, size, stride, &w)) return NULL;
  gb_shape flat = GB_SHAPE(w.planes, w.out_height * w.out_width),
           shape = with_plane(x, w.out_height, w.out_width);
  Job job = {{w},
             op_reshape(op_contiguous(x), &GB_SHAPE(w.planes, w.height * w.width)),
             tensor_new(x->dtype, &flat),
             tensor_new(GB_I64, &flat)};
  if (!job.image || !job.pooled || !job.where) return NULL;
  run(&job);
  return op_reshape(record_gather(job.pooled, job.image, 1, job.where), &shape);
}
PUBLIC_OP(max_pool2d, TAKES(gb_tensor *x, int size, int stride), max_pool(arg(x), size, stride))

static Tensor *op_average(Tensor *x, Pooling pooling);

static Tensor *average_derivative(Backprop *b, int input) {
  (void)input;
  const Pooling *pooling = b->attrs;
  return op_average(b->grad, (Pooling){pooling->windows, !pooling->adjoint});
}

static bool feeds_average(const Trace *trace, int input, const int64_t *index, Region *region) {
  const Pooling *pooling = trace->attrs;
  int rank = trace->output.layout.shape.rank;
  feeds_pointwise(trace, input, index, region);
  for (int d = rank - 2; d < rank; d++)
    region_of_windows(region, d, index[d], pooling->windows.window_width, pooling->windows.stride,
                      pooling->adjoint);
  return true;
}

static const Op average_op = {"avg_pool2d", average_derivative, .attrs_size = sizeof(Pooling),
                              .feeds = feeds_average};

static Tensor *op_average(Tensor *x, Pooling pooling) {
  const Windows *w = &pooling.windows;
  gb_shape shape = pooling.adjoint ? with_plane(x, w->height, w->width)
                                   : with_plane(x, w->out_height, w->out_width);
  Tensor *in = as_contiguous(x, x->dtype),
         *out = (pooling.adjoint ? tensor_zeros : tensor_new)(x->dtype, &shape);
  if (!in || !out) return NULL;
  run(&(Job){pooling, pooling.adjoint ? out : in, pooling.adjoint ? in : out});
  return RECORD(&average_op, with_bound(out, estimated_bound(2 * bound_of_tensor(x))), &pooling, x);
}

static Tensor *average_pool(Tensor *x, int size, int stride) {
  Windows w;
  return plan_windows(x, size, stride, &w) ? op_average(x, (Pooling){w}) : NULL;
}
PUBLIC_OP(avg_pool2d, TAKES(gb_tensor *x, int size, int stride), average_pool(arg(x), size, stride))
