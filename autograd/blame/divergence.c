#include "autograd/blame/divergence.h"

#include "autograd/blame.h"
#include "autograd/blame/graph.h"
#include "autograd/leaf.h"
#include "tensor/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void destroy_log(void *log) { pool_free(log, sizeof(TrainingLog)); }

static const CountedType log_type = {destroy_log};

TrainingLog *training_log_new(const char *optimiser) {
  TrainingLog *log = pool_alloc(sizeof *log);
  if (log) *log = (TrainingLog){{1, true, &log_type}, optimiser, current_stack()};
  return log;
}

void training_log_step(TrainingLog *log, double learning_rate, double loss) {
  if (log->steps == 0) log->first_loss = loss;
  log->losses[log->steps++ % LOSSES_KEPT] = loss;
  log->learning_rate = learning_rate;
}

static double loss_before(const TrainingLog *log, uint64_t step) {
  return log->losses[step % LOSSES_KEPT];
}

void explain_training(gb_error *error, const TrainingLog *log) {
  error_add_site(error, "optimiser", NULL, log->made, "%s, with learning rate %g, was made",
                 log->optimiser, log->learning_rate);
  if (!error || log->steps == 0 || isnan(log->first_loss)) return;
  char losses[LOSSES_KEPT * NUMBER_SIZE] = "", *end = losses;
  uint64_t shown = MIN(log->steps - 1, LOSSES_KEPT);
  const char *lead = shown == 1 ? "; its last value was" : "; its last values were";
  for (uint64_t step = log->steps - shown; step < log->steps; step++, lead = ",")
    end += sprintf(end, "%s %.3g", lead, loss_before(log, step));
  char earlier[MESSAGE_SIZE];
  snprintf(earlier, sizeof earlier, "%s", error->reason);
  error_set_reason(
      error, "%s%sOver %" PRIu64 " step%s of %s at learning rate %g the loss began at %.3g%s.",
      earlier, *earlier ? " " : "", log->steps, log->steps == 1 ? "" : "s", log->optimiser,
      log->learning_rate, log->first_loss, losses);
}

const TrainingLog *diverged_run(Node *root, double factor) {
  Graph graph = {0};
  const TrainingLog *worst = NULL;
  FOR_VERTICES (v, graph_add(&graph, root)) {
    const Leaf *leaf = leaf_of_node(v->node);
    const TrainingLog *log = leaf ? leaf->log : NULL;
    if (!log || log->steps < 2 || (worst && worst->learning_rate >= log->learning_rate)) continue;
    if (fabs(loss_before(log, log->steps - 1)) > factor * MAX(fabs(log->first_loss), 1e-3))
      worst = log;
  }
  graph_free(&graph);
  return worst;
}

typedef struct {
  Graph graph;
  const Tensor *param;
  double size;
} Largest;

static void weigh(const Tensor *x, void *context) {
  Largest *largest = context;
  const Leaf *leaf = leaf_of_node(x->node);
  if (!leaf || leaf->began_huge || x->storage->version == 0 ||
      !graph_find(&largest->graph, x->node))
    return;
  double size = tensor_scan(x);
  if (size > largest->size) *largest = (Largest){largest->graph, x, size};
}

bool explain_huge_weights(gb_error *error, Node *root) {
  Largest largest = {.size = HUGE_WEIGHT};
  graph_add(&largest.graph, root);
  visit_live_tensors(weigh, &largest);
  graph_free(&largest.graph);
  if (!largest.param) return false;
  const Leaf *leaf = leaf_of_node(largest.param->node);
  const Write *write = &largest.param->storage->log->latest;
  if (leaf->log && leaf->log->steps && strcmp(write->op, "optim_step") == 0)
    explain_training(error, leaf->log);
  error_add_site(error, "update", write->op, write->stack,
                 "\"%.80s\" has grown to about %.1g, and was last changed by %s()", leaf->name,
                 largest.size / 2, write->op);
  return true;
}
