/* Trains a 784-256-10 perceptron on Fashion-MNIST. */
#include "idx.h"

#include <gradblame.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEBIAN_FOLDER "/usr/share/datasets/fashion-mnist"
#define LEARNING_RATE 2e-3

enum { SIDE = 28, PIXELS = SIDE * SIDE, HIDDEN = 256, CLASSES = 10, BATCH = 128, EPOCHS = 6 };

typedef struct {
  Idx images, labels;
  int64_t count;
} Data;

static bool load(const char *folder, const char *images, const char *labels, Data *data) {
  if (!idx_read(folder, images, 3, &data->images) || !idx_read(folder, labels, 1, &data->labels))
    return false;
  const int64_t *dim = data->images.dim;
  data->count = data->labels.dim[0];
  if (dim[0] != data->count || dim[1] != SIDE || dim[2] != SIDE) {
    fprintf(stderr, "%s has %ld images of %ld x %ld, but %s calls for %ld of %d x %d.\n", images,
            dim[0], dim[1], dim[2], labels, data->count, SIDE, SIDE);
    return false;
  }
  for (int64_t i = 0; i < data->count; i++) {
    if (data->labels.bytes[i] < CLASSES) continue;
    fprintf(stderr, "Label %ld of %s is %d, but there are only %d classes.\n", i, labels,
            data->labels.bytes[i], CLASSES);
    return false;
  }
  return true;
}

typedef struct {
  gb_tensor *images, *labels;
} Batch;

/* The examples at order[start], order[start + 1]..., with pixels scaled to [-1, 1]. */
static Batch batch_of(const Data *data, const int64_t *order, int64_t start) {
  static float pixels[BATCH][PIXELS];
  int64_t labels[BATCH], size = 0;
  for (; size < BATCH && start + size < data->count; size++) {
    int64_t example = order ? order[start + size] : start + size;
    const uint8_t *image = data->images.bytes + example * PIXELS;
    for (int i = 0; i < PIXELS; i++) pixels[size][i] = (float)image[i] * (2.0F / 255) - 1;
    labels[size] = data->labels.bytes[example];
  }
  return (Batch){gb_from_f32(pixels[0], GB_SHAPE(size, PIXELS)),
                 gb_from_i64(labels, GB_SHAPE(size))};
}

/* Fills `order` with a random permutation, by the inside-out Fisher-Yates shuffle. */
static bool shuffle(int64_t *order, int64_t count) {
  GB_SCOPE_GUARD;
  if (gb_read_i64(gb_randint(1L << 40, GB_SHAPE(count)), order, count) != GB_OK) return false;
  for (int64_t i = 0; i < count; i++) {
    int64_t other = order[i] % (i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  return true;
}

typedef struct {
  gb_tensor *w1, *b1, *w2, *b2;
} Model;

static gb_tensor *weight(const char *name, int outputs, int inputs) {
  return gb_param(name, gb_div(gb_randn(GB_SHAPE(outputs, inputs)), gb_scalar(sqrt(inputs))));
}

static gb_tensor *forward(const Model *model, gb_tensor *images) {
  gb_tensor *hidden = gb_relu(gb_linear(images, model->w1, model->b1));
  return gb_linear(hidden, model->w2, model->b2);
}

/* The mean loss, or NaN on failure. The learning rate falls to 0 over the run. */
static double train_epoch(const Model *model, gb_optim *optim, const Data *data,
                          const int64_t *order, int epoch) {
  bool show_progress = isatty(STDERR_FILENO);
  double total = 0;
  for (int64_t start = 0; start < data->count; start += BATCH) {
    GB_SCOPE_GUARD;
    double done = (double)start / (double)data->count;
    Batch batch = batch_of(data, order, start);
    gb_tensor *loss = gb_cross_entropy(forward(model, batch.images), batch.labels);
    gb_optim_zero_grad(optim);
    gb_optim_set_learning_rate(optim, LEARNING_RATE * (1 - (epoch + done) / EPOCHS));
    if (gb_backward(loss) != GB_OK || gb_optim_step(optim) != GB_OK) return NAN;
    total += gb_item(loss) * (double)gb_numel(batch.labels);
    if (show_progress && start / BATCH % 32 == 0)
      fprintf(stderr, "epoch %d  %2.0f%%\r", epoch + 1, 100 * done);
  }
  return total / (double)data->count;
}

static double accuracy(const Model *model, const Data *data) {
  GB_NO_GRAD_GUARD;
  double correct = 0;
  for (int64_t start = 0; start < data->count; start += BATCH) {
    GB_SCOPE_GUARD;
    Batch batch = batch_of(data, NULL, start);
    gb_tensor *guesses = gb_argmax_dim(forward(model, batch.images), 1, false);
    correct += gb_item(gb_sum(gb_eq(guesses, batch.labels)));
  }
  return correct / (double)data->count;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool train(const Data *training, const Data *test) {
  GB_SCOPE_GUARD;
  Model model = {weight("w1", HIDDEN, PIXELS), gb_param("b1", gb_zeros(GB_SHAPE(HIDDEN))),
                 weight("w2", CLASSES, HIDDEN), gb_param("b2", gb_zeros(GB_SHAPE(CLASSES)))};
  gb_optim *optim = gb_adamw(GB_LIST(model.w1, model.b1, model.w2, model.b2), LEARNING_RATE);
  int64_t *order = malloc(training->count * sizeof *order);
  printf("%ld training and %ld test images; %s kernels, OpenBLAS for %s\n", training->count,
         test->count, gb_kernel_tier_name(), gb_blas_kernel_name());

  int epoch = 0;
  for (; epoch < EPOCHS && optim && order && shuffle(order, training->count); epoch++) {
    double start = seconds();
    double loss = train_epoch(&model, optim, training, order, epoch);
    double elapsed = seconds() - start;
    if (isnan(loss)) break;
    printf("epoch %d  loss %.4f  test accuracy %.2f%%  %.2f s\n", epoch + 1, loss,
           100 * accuracy(&model, test), elapsed);
  }
  free(order);
  gb_optim_free(optim);
  return epoch == EPOCHS;
}

int main(int argc, char **argv) {
  const char *folder = argc > 1 ? argv[1] : DEBIAN_FOLDER;
  if (argc > 2 || folder[0] == '-' || (argc == 1 && access(folder, F_OK) != 0)) {
    fprintf(stderr, "usage: fashion_mnist [FOLDER]\n"
                    "FOLDER holds the data set's four IDX files, gzipped or not. The default is\n"
                    "where `apt-get install dataset-fashion-mnist` puts them.\n");
    return 2;
  }
  Data training = {0}, test = {0};
  bool succeeded = load(folder, "train-images-idx3-ubyte", "train-labels-idx1-ubyte", &training) &&
                   load(folder, "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte", &test) &&
                   train(&training, &test);
  free(training.images.bytes);
  free(training.labels.bytes);
  free(test.images.bytes);
  free(test.labels.bytes);
  return succeeded ? 0 : 1;
}
