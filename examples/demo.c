/* Learns an embedding in which matching records lie close together. One pair in the data holds the
 * same record twice, and that is enough to turn every gradient of its batch into NaN. */
#include <gradblame.h>

enum { FEATURES = 16, TELLING_FEATURES = 4, WIDTH = 4 };
enum { BATCH = 64, STEPS = 300, PAIRS = BATCH * STEPS, DUPLICATED_PAIR = 7500 };

typedef struct {
  gb_tensor *left, *right; /* [pairs, FEATURES] */
  gb_tensor *match;        /* [pairs], 1 or 0 */
} Pairs;

/* Records that match have nearly the same first few features. The rest is noise. */
static Pairs make_data(void) {
  gb_tensor *left = gb_randn(GB_SHAPE(PAIRS, FEATURES));
  gb_tensor *right = gb_randn(GB_SHAPE(PAIRS, FEATURES));
  gb_tensor *match = gb_cast(gb_randint(2, GB_SHAPE(PAIRS, 1)), GB_F32);
  gb_tensor *telling = gb_slice(right, 1, 0, TELLING_FEATURES);
  gb_tensor *gap = gb_sub(gb_slice(left, 1, 0, TELLING_FEATURES), telling);
  gb_add_(telling, gb_mul(gap, gb_mul(match, gb_scalar(0.95))));
  gb_copy_(gb_select(right, 0, DUPLICATED_PAIR), gb_select(left, 0, DUPLICATED_PAIR));
  return (Pairs){left, right, gb_select(match, 1, 0)};
}

static Pairs batch_of(Pairs data, int64_t step) {
  int64_t start = (step - 1) * BATCH, end = start + BATCH;
  return (Pairs){gb_slice(data.left, 0, start, end), gb_slice(data.right, 0, start, end),
                 gb_slice(data.match, 0, start, end)};
}

static gb_tensor *distance(gb_tensor *a, gb_tensor *b) {
  gb_tensor *difference = gb_sub(a, b);
  gb_tensor *squared = gb_sum_dim(gb_mul(difference, difference), 1, false);
  return gb_sqrt(squared);
}

/* Pulls matching pairs together, and pushes the others at least 1 apart. */
static gb_tensor *contrastive_loss(gb_tensor *w, Pairs batch) {
  gb_tensor *apart = distance(gb_matmul(batch.left, w), gb_matmul(batch.right, w));
  gb_tensor *pull = gb_mul(batch.match, apart);
  gb_tensor *push = gb_mul(gb_sub(gb_scalar(1), batch.match), gb_relu(gb_sub(gb_scalar(1), apart)));
  return gb_mean(gb_add(pull, push));
}

int main(void) {
  GB_SCOPE_GUARD;
  setvbuf(stdout, NULL, _IOLBF, 0); /* keeps these lines in order with the report in a pipe */
  Pairs data = make_data();
  gb_tensor *w = gb_param("w", gb_mul(gb_randn(GB_SHAPE(FEATURES, WIDTH)), gb_scalar(0.25)));
  gb_optim *optim = gb_adamw(GB_LIST(w), 0.01);
  if (!optim) return 1;

  int skipped = 0;
  for (int step = 1; step <= STEPS; step++) {
    GB_SCOPE_GUARD; /* frees this step's tensors */
    gb_optim_zero_grad(optim);
    gb_tensor *loss = contrastive_loss(w, batch_of(data, step));
    if (gb_backward(loss) != GB_OK || gb_optim_step(optim) != GB_OK) {
      printf("step %3d  skipped\n", step);
      skipped++;
    } else if (step == 1 || step % 100 == 0) {
      printf("step %3d  loss %.3f\n", step, gb_item(loss));
    }
  }
  printf("Finished, with %d of %d batches skipped.\n", skipped, STEPS);
  gb_optim_free(optim);
  return 0;
}
