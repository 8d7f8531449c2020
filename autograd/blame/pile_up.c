/* Graphs of finished passes that are kept alive. Watching costs a counter; the search for the line
 * runs only once the number of live nodes has kept rising. */
#include "autograd/blame.h"
#include "autograd/blame/graph.h"

enum {
  WINDOW = 8,         /* passes; the least count in each is compared, since passes differ in size */
  RISING_WINDOWS = 8, /* before the first search; twice as many before each later one */
  PILE = 24,          /* graphs */
};

static THREAD_LOCAL struct {
  int64_t least, previous_least;
  uint32_t rising;
  bool warned;
} watch;

static bool has_run(const Node *node) { return node->run_in && node->input_count; }

static void warn(const char *how, const Node *first, const Node *second, bool kept_is_cause,
                 int graphs) {
  gb_error *warning = WARNING(GB_ERR_GRAPHS_PILE_UP,
                              "the graphs of at least %d finished backward passes are still alive, "
                              "and memory grows with every step.",
                              graphs);
  error_set_reason(warning, "%s", how);
  if (kept_is_cause)
    error_add_site(warning, "cause", NULL, first->kept, "A tensor is kept, with its graph, by %s()",
                   op_of(first->kept));
  if (second)
    error_add_site(warning, "cause", second->name, second->stack,
                   "Each graph is chained to the one before by %s()", second->name);
  if (!kept_is_cause)
    error_add_site(warning, "kept", NULL, first->kept, "The chain is kept by %s()",
                   op_of(first->kept));
  error_set_hint(warning,
                 "keep gb_item() or gb_detach() of a tensor, and not the tensor with its graph.");
  warning_deliver(warning);
  watch.warned = true;
}

/* A link is a node that uses one from before the previous pass. A sum kept for logging has never
 * been run; a recurrent state has, and the line that keeps it is the one to change. */
static bool find_chain(Vertex *from) {
  int links = 0, run = 0;
  uint32_t last_pass = 0;
  const Vertex *link = NULL;
  FOR_VERTICES (v, from) {
    run += has_run(v->node);
    if (!v->consumer || !v->node->input_count || v->consumer->node->born_in == v->node->born_in ||
        v->node->born_in == last_pass)
      continue;
    last_pass = v->node->born_in;
    if (++links <= PILE || (v->node->kept && !link->node->kept)) link = v;
  }
  if (links < PILE || run < PILE) return false;
  warn("each step's graph hangs on to the one before.", link->node, link->consumer->node,
       has_run(link->consumer->node), (int)(from->node->born_in - last_pass));
  return true;
}

static void find_retained(LiveNodes live) {
  const Node *model = NULL;
  int lead = 0, count = 0;
  for (size_t i = 0; i < live.count; i++) { /* Boyer and Moore's majority vote */
    if (!has_run(live.nodes[i]) || !live.nodes[i]->kept) continue;
    if (lead == 0) model = live.nodes[i];
    lead += live.nodes[i]->stack == model->stack ? 1 : -1;
  }
  uint32_t last_pass = 0;
  for (size_t i = 0; model && i < live.count; i++) {
    const Node *node = live.nodes[i];
    if (node->kept != model->kept || !has_run(node) || node->run_in == last_pass) continue;
    last_pass = node->run_in;
    count++;
  }
  if (count >= PILE) warn("each step keeps a tensor that has a graph.", model, NULL, true, count);
}

COLD static void search(void) {
  LiveNodes live = live_nodes();
  Graph graph = {0};
  for (size_t i = 0; i < live.count && !find_chain(graph_add(&graph, live.nodes[i])); i++) {
  }
  graph_free(&graph);
  if (!watch.warned) find_retained(live);
  live_nodes_free(live);
}

void watch_for_pile_up(void) {
  uint32_t place = graph_counts.passes % WINDOW;
  watch.least = place == 1 ? graph_counts.live_nodes : MIN(watch.least, graph_counts.live_nodes);
  if (place != 0 || watch.warned) return;
  watch.rising = watch.least > watch.previous_least ? watch.rising + 1 : 0;
  watch.previous_least = watch.least;
  if (watch.rising >= RISING_WINDOWS && (watch.rising & (watch.rising - 1)) == 0) search();
}
