#include "autograd/checkpoint.h"

#include "autograd/blame.h"
#include "autograd/callback.h"
#include "autograd/record.h"
#include "tensor/parallel.h"
#include "tensor/random.h"

#include <string.h>

/* One node of a run of the block. */
typedef struct {
  Node *node; /* while the block runs, and after a rerun until the original takes its values */
  const Op *op;
  const char *name;
  StackId stack;
  StackId constant_source;    /* of its first input that needs no gradient */
  uint64_t constants, output; /* fingerprints of all such inputs, and of the result */
  uint32_t edge_count;
  gb_shape shape;
} Step;

typedef struct Recorder {
  VECTOR(Step) steps;
  uint64_t result;
} Recorder;

typedef struct Checkpoint {
  Counted counted;
  Block block;
  void *user;
  StackId stack;
  RandomState random;
  int threads, kernel_tier; /* under others, sums may round differently */
  Recorder first;
  bool rerun;
  Node *inputs; /* not part of any graph: it only holds the inputs' values and histories */
} Checkpoint;

static uint64_t fingerprint(const Tensor *x) {
  if (x == ABSENT || !is_dense(x)) return 0; /* a view: it shows in the results that it feeds */
  size_t bytes = (size_t)x->numel * dtype_size(x->dtype), done = 0;
  uint64_t hashes[4] = {1}, words[4] = {0};
  for (; done + sizeof words <= bytes; done += sizeof words) {
    memcpy(words, x->data + done, sizeof words);
    for (int i = 0; i < 4; i++) hashes[i] = hash_word(hashes[i], words[i]);
  }
  memcpy(words, x->data + done, bytes - done);
  uint64_t hash = 0;
  for (int i = 0; i < 4; i++) hash = hash_word(hash_word(hash, hashes[i]), words[i]);
  return hash;
}

bool recorder_reserve(void) { return VECTOR_RESERVE(grad_state.recorder->steps, 1); }

void recorder_add(Node *node, int count, Tensor *const *inputs) {
  Step step = {
      counted_ref(node),   node->op, node->name, node->stack, .edge_count = node->edge_count,
      .shape = node->shape};
  for (int i = count; i-- > 0;) {
    if (requires_grad(inputs[i]) || inputs[i] == ABSENT) continue;
    step.constants = hash_word(step.constants, fingerprint(inputs[i]));
    step.constant_source = inputs[i]->storage->source;
  }
  Recorder *recorder = grad_state.recorder;
  recorder->steps.items[recorder->steps.count++] = step;
}

void recorder_note_output(const Tensor *out) {
  Recorder *recorder = grad_state.recorder;
  recorder->steps.items[recorder->steps.count - 1].output = fingerprint(out);
}

static void recorder_free(Recorder *recorder) {
  for (size_t i = 0; i < recorder->steps.count; i++) counted_release(recorder->steps.items[i].node);
  VECTOR_FREE(recorder->steps);
}

static void destroy_checkpoint(void *object) {
  Checkpoint *checkpoint = object;
  recorder_free(&checkpoint->first);
  counted_release(checkpoint->inputs);
  pool_free(checkpoint, sizeof *checkpoint);
}

static void share_checkpoint(void *object) {
  Checkpoint *checkpoint = object;
  for (size_t i = 0; i < checkpoint->first.steps.count; i++)
    counted_share(checkpoint->first.steps.items[i].node);
  counted_share(checkpoint->inputs);
}

static const CountedType checkpoint_type = {destroy_checkpoint, share_checkpoint};
static const Op inputs_op = {"checkpoint"};

static Tensor *run_block(const Checkpoint *checkpoint, Recorder *recorder, TensorList inputs,
                         const char *what) {
  Recorder *outer = grad_state.recorder;
  grad_state.recorder = recorder;
  Tensor *result = call_block(checkpoint->block, inputs, checkpoint->user, false, what);
  grad_state.recorder = outer;
  if (result) recorder->result = fingerprint(result);
  return result;
}

static bool keep_inputs(Checkpoint *checkpoint, TensorList inputs) {
  Node *holder = checkpoint->inputs = node_new(&inputs_op, ABSENT, (uint32_t)inputs.count, 0, 0);
  for (int i = 0; holder && i < inputs.count; i++) {
    edge_connect(&holder->edges[i], inputs.items[i]);
    edge_save(holder, &holder->edges[i], inputs.items[i]);
  }
  return holder;
}

static void hollow_out(Checkpoint *checkpoint) {
  for (size_t i = 0; i < checkpoint->first.steps.count; i++) {
    Node *node = checkpoint->first.steps.items[i].node;
    checkpoint->first.steps.items[i].node = NULL;
    if (node->has_saved && !node->freed) {
      node_free_saved(node, 0);
      node->freed = false;
      node->checkpoint = counted_ref(checkpoint);
      node->step = (uint32_t)i;
      if (node->counted.shared) counted_share(checkpoint);
    }
    counted_release(node);
  }
}

static Tensor *checkpoint(Block block, TensorList inputs, void *user) {
  if (!inputs.items) return NULL;
  if (!block) return FAIL(GB_ERR_ARGUMENT, "the block is NULL.");
  if (grad_state.no_grad) return call_block(block, inputs, user, true, "a checkpointed block");
  Checkpoint *checkpoint = pool_alloc(sizeof *checkpoint);
  if (!checkpoint) return NULL;
  *checkpoint = (Checkpoint){
      {1, false, &checkpoint_type}, block, user, current_stack(), *random_state(), thread_count(),
      settings.kernel_tier};
  Tensor *result = keep_inputs(checkpoint, inputs)
                       ? run_block(checkpoint, &checkpoint->first, inputs, "a checkpointed block")
                       : NULL;
  if (result) hollow_out(checkpoint);
  counted_release(checkpoint);
  return result;
}

PUBLIC_OP(checkpoint, TAKES(gb_tensor *(*block)(gb_list, void *), gb_list inputs, void *user),
          checkpoint(block, optional_list_arg(inputs), user))

static gb_error *differs(const Step *step, const char *how) {
  gb_error *error =
      RAISE(GB_ERR_RECOMPUTATION, "a checkpointed block did not repeat itself: %s%s %s.",
            step ? step->name : "it", step ? "()" : "", how);
  error_set_hint(error, "the block must depend only on its inputs, on tensors that do not change, "
                        "and on gradblame's random numbers.");
  return error;
}

static bool check_step(const Step *first, const Step *again, bool compare_values) {
  char how[2 * SHAPE_TEXT_SIZE + NAME_SIZE];
  bool same_constants = !compare_values || first->constants == again->constants;
  if (first->op != again->op || first->edge_count != again->edge_count)
    snprintf(how, sizeof how, "ran where %.80s() had, or on other kinds of input", first->name);
  else if (!same_shape(&first->shape, &again->shape))
    snprintf(how, sizeof how, "gave shape %s, and at first %s", SHAPE_TEXT(again->shape),
             SHAPE_TEXT(first->shape));
  else if (!same_constants || (compare_values && first->output != again->output))
    snprintf(how, sizeof how, same_constants ? "gave other values" : "was given other values");
  else
    return true;
  gb_error *error = differs(again, how);
  if (!same_constants && first->op == again->op && again->constant_source)
    error_add_site(error, "cause", NULL, again->constant_source, "The value that differs %s %s()",
                   came_from(again->constant_source), op_of(again->constant_source));
  error_add_site(error, "cause", again->name, again->stack, "The first op that differs is %s()",
                 again->name);
  blame_node_named(error_of_this_call(), again->name, again->stack, NULL);
  return false;
}

static bool check_repeat(const Checkpoint *checkpoint, const Recorder *again) {
  const Recorder *first = &checkpoint->first;
  bool compare_values =
      checkpoint->threads == thread_count() && checkpoint->kernel_tier == settings.kernel_tier;
  for (size_t i = 0; i < MIN(first->steps.count, again->steps.count); i++)
    if (!check_step(&first->steps.items[i], &again->steps.items[i], compare_values)) return false;
  if (first->steps.count != again->steps.count) {
    bool longer = again->steps.count > first->steps.count;
    const Step *odd =
        longer ? &again->steps.items[first->steps.count] : &first->steps.items[again->steps.count];
    error_add_site(differs(odd, longer ? "ran only the second time" : "ran only the first time"),
                   "cause", odd->name, odd->stack, "The first op that differs is %s()", odd->name);
    return false;
  }
  return !compare_values || first->result == again->result || !differs(NULL, "gave another result");
}

static bool rerun(Checkpoint *checkpoint) {
  Node *holder = checkpoint->inputs;
  TensorList inputs = {(int)holder->input_count, scoped_pointers((int)holder->input_count)};
  if (!inputs.items || !check_saved(holder)) return false;
  for (int i = 0; i < inputs.count; i++)
    if (!(inputs.items[i] = saved_alias(holder, &holder->edges[i], true))) return false;

  RandomState now = *random_state();
  *random_state() = checkpoint->random;
  Recorder again = {0};
  checkpoint->rerun =
      run_block(checkpoint, &again, inputs, "the recomputation of a checkpointed block") &&
      check_repeat(checkpoint, &again);
  *random_state() = now;
  for (size_t i = 0; checkpoint->rerun && i < again.steps.count; i++) {
    Step *step = &again.steps.items[i];
    if (!step->node->has_saved) continue;
    /* Its own inputs are not needed, and could lead back to this checkpoint. */
    for (Edge *edge = step->node->edges; edge < step->node->edges + step->edge_count; edge++) {
      counted_release(edge->node);
      edge->node = NULL;
    }
    checkpoint->first.steps.items[i].node = counted_ref(step->node);
    if (checkpoint->counted.shared) counted_share(step->node);
  }
  recorder_free(&again);
  return checkpoint->rerun;
}

bool restore_saved(Node *node) {
  Checkpoint *checkpoint = counted_ref(node->checkpoint);
  bool restored = checkpoint->rerun || IN_SCOPE(rerun(checkpoint));
  if (!restored) {
    error_add_site(error_of_this_call(), "checkpoint", NULL, checkpoint->stack,
                   "The block was checkpointed");
  } else if (node->checkpoint) {
    Node **twin = &checkpoint->first.steps.items[node->step].node;
    for (uint32_t i = 0; i < node->edge_count; i++) {
      node->edges[i].saved = (*twin)->edges[i].saved;
      node->edges[i].version = (*twin)->edges[i].version;
      (*twin)->edges[i].saved = NULL;
      if (node->counted.shared) tensor_share(node->edges[i].saved);
    }
    node->freed = (*twin)->freed;
    counted_release(*twin);
    *twin = NULL;
    counted_release(node->checkpoint);
    node->checkpoint = NULL;
  }
  counted_release(checkpoint);
  return restored;
}
