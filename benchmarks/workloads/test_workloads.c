#include "support.h"
#include "workloads.h"

/* An untrained classifier's loss is near log(classes), and a regression's near its targets'
 * variance of 1. The chain's is its 16 elements' sum, each between 0 and 0.4. */
static const struct {
  double low, high;
} first_loss[WORKLOAD_COUNT] = {{1, 6.4},   {0.4, 2},   {0.7, 1.4}, {2.2, 2.5},
                                {2.2, 2.5}, {2.1, 2.7}, {5.5, 6}};

TEST(each_workload_starts_plausibly_and_learns_a_batch) {
  for (int i = 0; i < WORKLOAD_COUNT; i++) {
    Training training;
    assert_true(training_start(&training, workloads[i], workloads[i]->sizes));
    double first = training_step(&training);
    training.steps = 0; /* the same batch again */
    double second = training_step(&training);
    double gradient = gb_clip_grad_norm(gb_params_list(training.params), INFINITY);
    training_free(&training);
    print_message("%s: loss %g, then %g\n", workloads[i]->name, first, second);
    assert_true(first > first_loss[i].low && first < first_loss[i].high);
    assert_true(workloads[i]->gradient_only ? second == first : second < first);
    assert_true(gradient > 0);
  }
}

RUN_CASES(CASE(each_workload_starts_plausibly_and_learns_a_batch))
