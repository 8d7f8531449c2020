/* Data-parallel training with MPI: mpiexec -n 2 data_parallel
 * Each rank takes its share of every batch, and an all-reduce adds up the gradients. One batch has
 * a bad sample. The rank that gets it prints the report, and all ranks skip that step together. */
#include <gradblame.h>
#include <math.h>
#include <mpi.h>

enum { BATCH = 64, FEATURES = 4, HIDDEN = 16, STEPS = 200, BAD_STEP = 50 };

static int rank, ranks;

static gb_params *new_model(void) {
  GB_SCOPE_GUARD;
  gb_params *model = gb_params_new("model");
  gb_params_add(model, "w1", gb_mul(gb_randn(GB_SHAPE(HIDDEN, FEATURES)), gb_scalar(0.5)));
  gb_params_add(model, "b1", gb_zeros(GB_SHAPE(HIDDEN)));
  gb_params_add(model, "w2", gb_zeros(GB_SHAPE(1, HIDDEN)));
  return model;
}

/* All ranks have one seed, so they draw the same batch, as they did the same first weights. */
static gb_tensor *my_samples(int step) {
  gb_tensor *batch = gb_add(gb_rand(GB_SHAPE(BATCH, FEATURES)), gb_scalar(0.5));
  if (step == BAD_STEP) gb_fill_(gb_select(batch, 0, -1), -1);
  return gb_slice(batch, 0, BATCH * rank / ranks, BATCH * (rank + 1) / ranks);
}

/* The samples' part of a whole batch's mean squared error. The target is each row's mean. */
static gb_tensor *loss_share(gb_params *model, gb_tensor *samples) {
  gb_tensor *features = gb_log(samples);
  gb_tensor *hidden = gb_linear(features, gb_params_get(model, "w1"), gb_params_get(model, "b1"));
  gb_tensor *output = gb_linear(gb_tanh(hidden), gb_params_get(model, "w2"), GB_NONE);
  gb_tensor *error = gb_sub(output, gb_mean_dim(features, 1, true));
  return gb_div(gb_sum(gb_mul(error, error)), gb_scalar(BATCH));
}

static gb_status sum_over_ranks(void *data, size_t count, void *user) {
  (void)user;
  MPI_Allreduce(MPI_IN_PLACE, data, (int)count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return GB_OK;
}

/* A failed pass leaves no gradient to send, so the ranks vote before they exchange any. */
static bool train_step(gb_params *model, gb_optim *optim, int step) {
  GB_SCOPE_GUARD;
  gb_optim_zero_grad(optim);
  int succeeded = gb_backward(loss_share(model, my_samples(step))) == GB_OK;
  MPI_Allreduce(MPI_IN_PLACE, &succeeded, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (!succeeded) return false;

  gb_list params = gb_params_list(model);
  for (size_t i = 0; i < params.count; i++)
    if (gb_write_memory(gb_grad(params.items[i]), sum_over_ranks, NULL) != GB_OK)
      MPI_Abort(MPI_COMM_WORLD, 1); /* the others would wait for ever */
  return gb_optim_step(optim) == GB_OK;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  GB_LABEL_GUARD("rank %d", rank);
  gb_seed(1);
  gb_params *model = new_model();
  gb_optim *optim = gb_sgd_with(gb_params_list(model), 0.1, (gb_sgd_options){.momentum = 0.9});

  for (int step = 0; step < STEPS; step++)
    if (!train_step(model, optim, step)) printf("rank %d skipped step %d\n", rank, step);

  gb_tensor *unseen = gb_add(gb_rand(GB_SHAPE(BATCH, FEATURES)), gb_scalar(0.5));
  double loss = gb_item(loss_share(model, unseen));
  printf("rank %d: test loss %.9g\n", rank, loss);
  gb_optim_free(optim);
  gb_params_free(model);
  MPI_Finalize();
  return isfinite(loss) ? 0 : 1;
}
