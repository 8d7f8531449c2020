/* Tells the story of a NaN or Inf: where it was born, why, and which line is likeliest at fault. */
#include "autograd/blame.h"
#include "autograd/blame/divergence.h"
#include "autograd/blame/graph.h"
#include "autograd/blame/operands.h"
#include "autograd/leaf.h"

#include <stdio.h>
#include <string.h>

/* How much the loss must have grown for the optimiser to rank first, and to be mentioned. */
#define DIVERGED 100
#define GROWING 5

typedef struct {
  Element birth;
  Element turn;            /* where an Inf became NaN, if it did, */
  double infinity;         /* and that Inf */
  const Trace *first_use;  /* the first op after the birth that does more than move the value */
  bool through_softmax;    /* as an Inf */
  const Trace *first_node; /* the node nearest to the birth */
  const Trace *parameter;  /* whose initial value held it */
  const Trace *returned;   /* by the callback that brought it into the backward pass */
} Story;

/* Carries the story on from `element` back to the birth. */
static Story follow(Story story, Element element) {
  for (;;) {
    const Trace *trace = element.trace;
    if (maker(&element)->has_node) story.first_node = maker(&element);
    if (trace->parameter) story.parameter = trace;
    if (trace->during) story.returned = trace->origin == COMPUTED ? NULL : trace;
    story.through_softmax |= trace->op->takes_masks && isinf(element.value);
    story.birth = element;
    if (!step_to_cause(&element)) break;
    if (!trace->op->moves) story.first_use = trace;
    if (isnan(story.birth.value) && !isnan(element.value) && !trace->shortcut.trace) {
      story.turn = story.birth;
      story.infinity = element.value;
    }
  }
  if (story.returned) story.first_node = story.returned->during;
  return story;
}

static bool is_selection(const Trace *trace) {
  return trace && trace->op->types == SELECTION && !trace->during;
}

static bool is_given(const Trace *trace) {
  return trace->count == 0 || trace->op->types == SELECTION || trace->op->assigns;
}

static bool is_constant(const Trace *trace) {
  return shape_numel(&trace->output.layout.shape) == 1 || strstr(trace->name, "full") ||
         strstr(trace->name, "fill");
}

/* The where() or masked_fill() that filled the value in, as against one that let it through. */
static const Trace *filling(const Story *story) {
  const Trace *birth = story->birth.trace;
  if (is_selection(birth)) return birth;
  return is_constant(birth) && is_selection(story->first_use) ? story->first_use : NULL;
}

static bool fills_a_row(const Story *story) {
  const Trace *turn = story->turn.trace;
  return turn && turn->op->takes_masks && !turn->during;
}

/* A mask's -Inf is filled in, or else is added to the scores or goes straight into a softmax. */
static bool is_mask(const Story *story) {
  const Trace *birth = story->birth.trace, *use = story->first_use;
  if (story->birth.value != -INFINITY || !is_given(birth) || birth->during) return false;
  if (filling(story)) return true;
  return (story->through_softmax || fills_a_row(story)) &&
         (is_constant(birth) || !use || use->op->kernel == KERNEL_add || use->op->takes_masks);
}

/* Of a row that is -Inf throughout, an entry that the mask left open tells more than the mask. */
static Story look_along_row(Story story) {
  const Story so_far = {.turn = story.turn,
                        .infinity = story.infinity,
                        .first_use = story.turn.trace,
                        .first_node =
                            story.turn.trace->has_node ? story.turn.trace : story.first_node};
  const Snapshot *scores = &story.turn.trace->inputs[0];
  Region row;
  int64_t index[MAX_RANK];
  if (!feeding_region(story.turn.trace, 0, story.turn.index, &row)) return story;
  memcpy(index, row.begin, sizeof index);
  do {
    Element entry;
    if (!bad_element_at(scores, index, &entry)) continue;
    Story other = follow(so_far, entry);
    if (!is_mask(&other) || (filling(&story) && !filling(&other))) story = other;
  } while (is_mask(&story) && region_next(&row, scores->layout.shape.rank, index));
  return story;
}

static Story story_of(const Tensor *x, Element *element) {
  Snapshot snapshot = snapshot_borrow(x);
  if (!first_bad_element(&snapshot, element)) return (Story){0};
  Story story = follow((Story){0}, *element);
  return fills_a_row(&story) && is_mask(&story) ? look_along_row(story) : story;
}

static void add_birth(gb_error *error, const Element *birth, const char *role) {
  const Trace *op = maker(birth);
  error_add_site(error, role, op->name, op->stack, "The %s %s %s%s()", NUMBER_TEXT(birth->value),
                 is_given(op) && op == birth->trace ? "came in through" : "was born in",
                 op == birth->trace ? "" : "the derivative of ", op->name);
}

static void add_turn(gb_error *error, const Story *story, const char *role) {
  const Trace *op = maker(&story->turn);
  error_add_site(error, role, op->name, op->stack, "The %s became NaN%s in %s%s()",
                 NUMBER_TEXT(story->infinity), how_it_turned(&story->turn),
                 op == story->turn.trace ? "" : "the derivative of ", op->name);
}

static void add_way_in(gb_error *error, const Story *story) {
  const Trace *parameter = story->parameter, *returned = story->returned;
  if (parameter)
    error_add_site(error, "parameter", parameter->name, parameter->stack,
                   "It is in the initial value of the parameter \"%.80s\", made",
                   parameter->parameter);
  if (returned && returned->origin == FROM_HOOK)
    error_add_site(error, "hook", "hook", returned->hook,
                   "It was returned by the hook that was registered");
  else if (returned)
    error_add_site(error, "function", returned->during->name, returned->during->stack,
                   "It was returned by the backward of the custom function \"%.80s\", applied",
                   returned->during->name);
}

/* A -inf that was put there on purpose is no fault; the fault is in what was done with it. */
static bool explain_mask(gb_error *error, const Story *story) {
  if (!is_mask(story)) return false;
  const Trace *turned = story->turn.trace ? maker(&story->turn) : NULL, *selection = filling(story);
  bool whole_row = turned && fills_a_row(story);

  if (turned && !whole_row) {
    error_set_reason(error, "a mask's -Inf became NaN%s in %s%s().", how_it_turned(&story->turn),
                     turned == story->turn.trace ? "" : "the derivative of ", turned->name);
    error_set_hint(error, "replace the masked entries with gb_where() before they get there, or "
                          "mask with a large finite number.");
    add_turn(error, story, "cause");
  } else if (whole_row) {
    const Element *turn = &story->turn;
    error_set_reason(error, "%s() was given a row that is masked entirely, and gave NaN%s.",
                     turned->name, PLACE_TEXT(turn->trace, turn->index, NULL));
    error_set_hint(error, "leave at least one entry of every row unmasked.");
  } else {
    error_set_reason(error, "an entry that was masked with -Inf reaches the loss.");
    error_set_hint(error, "see that the mask leaves the right answer open.");
  }
  StackId mask = selection ? selection->inputs[0].source : 0;
  error_add_site(error, "mask", NULL, mask, "The mask %s %s()", came_from(mask), op_of(mask));
  if (selection)
    add_birth(error, &(Element){(Trace *)selection, .value = -INFINITY}, "source");
  else
    add_birth(error, &story->birth, "source");
  if (whole_row) add_turn(error, story, "spread");
  if (turned && turned->has_node)
    blame_node_named(error, turned->name, turned->stack, turned->node);
  return true;
}

/* The where() that keeps a forward NaN or Inf out of the loss, but not out of backward. */
static const Node *discarding_node(Node *root, const Story *story) {
  const Element *nan = story->turn.trace ? &story->turn : &story->birth;
  if (!nan->trace->during || !had_zero_gradient(nan)) return NULL;
  Graph graph = {0};
  graph_add(&graph, root);
  const Vertex *v = story->first_node ? graph_find(&graph, story->first_node->node) : NULL;
  while (v && (v = v->consumer) && v->node->op->types != SELECTION) {
  }
  const Node *found = v ? v->node : NULL;
  graph_free(&graph);
  return found;
}

static void explain_discard(gb_error *error, const Node *selection) {
  error_add_site(error, "selection", selection->name, selection->stack,
                 "A branch that is not selected still gets a gradient of 0, and 0 * Inf is NaN. It "
                 "was dropped by %s()",
                 selection->name);
  error_set_hint(
      error, "make the input of the unselected branch safe too, with gb_clamp() or gb_where().");
}

static void explain(gb_error *error, const Tensor *x, Node *root, bool loss_is_finite) {
  Element element;
  Story story = story_of(x, &element);
  if (!story.birth.trace || story.birth.trace->lost) {
    error_set_reason(error,
                     "unknown: the value was made while NaN checks were off, or too long ago.");
    return;
  }
  if (!explain_mask(error, &story)) {
    Diagnosis diagnosis = diagnose(error, &story.birth);
    bool computed = !is_given(story.birth.trace);
    const TrainingLog *run =
        computed ? diverged_run(root, diagnosis.overflow ? GROWING : DIVERGED) : NULL;
    if (run) explain_training(error, run);
    bool diverged = run || (computed && explain_huge_weights(error, root));
    if (diverged)
      error_set_hint(error,
                     "lower the learning rate, scale the inputs down, or clip the gradients.");

    add_birth(error, &story.birth, diverged ? "birth" : "cause");
    if (diagnosis.source != maker(&story.birth)->stack)
      error_add_site(error, "source", NULL, diagnosis.source, "The %s %s %s()",
                     NUMBER_TEXT(diagnosis.operand), came_from(diagnosis.source),
                     op_of(diagnosis.source));
    add_way_in(error, &story);
    const Node *selection =
        loss_is_finite && isnan(element.value) ? discarding_node(root, &story) : NULL;
    if (selection)
      explain_discard(error, selection);
    else if (story.turn.trace && maker(&story.turn) != maker(&story.birth))
      add_turn(error, &story, "spread");
    if (computed && !diverged && (run = diverged_run(root, GROWING))) explain_training(error, run);
  }
  if (story.first_node)
    blame_node_named(error, story.first_node->name, story.first_node->stack,
                     story.first_node->node);
}

void explain_non_finite(gb_error *error, const Tensor *x, Node *root) {
  if (error) explain(error, x, root, false);
}

bool blame_non_finite_loss(const Tensor *loss) {
  RAISE(GB_ERR_NON_FINITE, "the loss is %s.",
        NUMBER_TEXT(element_value(loss->dtype, loss->data, 0)));
  explain_non_finite(error_of_this_call(), loss, loss->node);
  return false;
}

bool blame_non_finite_gradient(const Tensor *grad, const Node *leaf, Node *root) {
  long long nans = 0, infinities = 0;
  for (int64_t i = 0; i < grad->numel; i++) { /* it is dense */
    double value = element_value(grad->dtype, grad->data, i);
    nans += isnan(value) != 0;
    infinities += isinf(value) != 0;
  }
  char counts[2 * NUMBER_SIZE];
  if (nans && infinities)
    sprintf(counts, "%lld NaN and %lld Inf", nans, infinities);
  else
    sprintf(counts, "%lld %s", nans + infinities, nans ? "NaN" : "Inf");
  RAISE(GB_ERR_NON_FINITE, "the gradient of \"%.200s\" %s has %s.", leaf_of_node(leaf)->name,
        SHAPE_TEXT(grad->shape), counts);
  gb_error *error = error_of_this_call();
  if (!error) return false;
  error->failure_node = leaf;
  explain(error, grad, root, true);
  return false;
}
