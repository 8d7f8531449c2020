/* A depth-first search whose stack is a link in each entry. */
#include "autograd/leaf.h"
#include "autograd/pass.h"
#include "callstack/thread.h"

typedef struct {
  Pass *pass;
  bool locked;
} Planner;

/* A node's plan_index is believed only if that entry points back at it, so it needs no resetting.
 */
ALWAYS_INLINE uint32_t entry_of(Planner *planner, Node *node) {
  Pass *pass = planner->pass;
  if (node->counted.shared && !planner->locked) {
    lock(LOCK_GRAPH);
    planner->locked = true;
  }
  __builtin_prefetch(node->edges);
  uint32_t index = node->plan_index;
  if (index < pass->entries.count && pass->entries.items[index].node == node) return index;
  Entry entry = {node, .first_target = (uint32_t)pass->targets.count};
  if (!VECTOR_RESERVE(pass->targets, node->input_count) || !VECTOR_PUSH(pass->entries, entry))
    return NO_ENTRY;
  pass->targets.count += node->input_count;
  return node->plan_index = (uint32_t)pass->entries.count - 1;
}

static void finish(Pass *pass, Entry *entry, bool parameters_are_goals) {
  uint32_t *targets = pass->targets.items + entry->first_target;
  for (uint32_t i = 0; i < entry->inputs_seen; i++) {
    if (targets[i] == NO_ENTRY) continue;
    const Entry *input = &pass->entries.items[targets[i]];
    if (input->is_goal || input->propagates)
      entry->propagates = true;
    else
      targets[i] = NO_ENTRY;
  }
  const Leaf *leaf = leaf_of_node(entry->node);
  if (parameters_are_goals && leaf && !leaf->frozen) entry->is_goal = true;
}

static bool search(Planner *planner, Node *root, int goal_count) {
  Pass *pass = planner->pass;
  uint32_t current = entry_of(planner, root);
  if (current == NO_ENTRY) return false;
  pass->entries.items[current].next = pass->first = NO_ENTRY;
  while (current != NO_ENTRY) {
    Entry *entry = &pass->entries.items[current];
    entry->visited = true;
    if (entry->inputs_seen == entry->node->input_count || (entry->is_goal && goal_count == 1)) {
      finish(pass, entry, goal_count == 0);
      uint32_t parent = entry->next;
      entry->next = pass->first;
      pass->first = current;
      current = parent;
      continue;
    }
    uint32_t slot = entry->first_target + entry->inputs_seen;
    Node *input = entry->node->edges[entry->inputs_seen++].node;
    uint32_t target = input ? entry_of(planner, input) : NO_ENTRY;
    if (input && target == NO_ENTRY) return false;
    pass->targets.items[slot] = target;
    if (input && !pass->entries.items[target].visited) {
      pass->entries.items[target].next = current;
      current = target;
    }
  }
  return true;
}

bool pass_plan(Pass *pass, Node *root, int goal_count, Tensor *const *goals,
               uint32_t *goal_entries) {
  Planner planner = {pass, false};
  pass->root = root;
  bool planned = VECTOR_RESERVE(pass->targets, 1);
  for (int i = 0; i < goal_count && planned; i++) {
    goal_entries[i] = entry_of(&planner, goals[i]->node);
    planned = goal_entries[i] != NO_ENTRY;
    if (planned) pass->entries.items[goal_entries[i]].is_goal = true;
  }
  planned = planned && search(&planner, root, goal_count);
  if (planner.locked) unlock(LOCK_GRAPH);
  if (!planned) pass->first = NO_ENTRY;
  return planned;
}
