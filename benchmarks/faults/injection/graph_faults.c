/* Faults in what a graph keeps: overwritten values, spent or cut graphs, and lifetimes. */
#include "trial.h"

static void overwrite(gb_tensor *x) {
  switch (trial.choice / 2 % 4) {
  case 0:
    PLANTED(gb_mul_(x, gb_scalar(0.5)));
    break;
  case 1:
    PLANTED(gb_add_(x, gb_randn(gb_sizes(x))));
    break;
  case 2:
    PLANTED(gb_relu_(x));
    break;
  default:
    PLANTED(gb_fill_(x, 0.25));
  }
}

static void (*deferred)(void);

/* Variant 0 acts at once, and variant 1 when the forward pass is over. */
static gb_tensor *now_or_later(gb_tensor *h, void (*act)(void)) {
  trial.kept = h;
  deferred = act;
  if (trial.variant == 0) act();
  return h;
}

static void later(void) {
  if (trial.variant == 1) deferred();
}

static void write_whole(void) { overwrite(trial.kept); }

static void write_part(void) {
  gb_tensor *view = gb_unsqueeze(trial.kept, 0);
  int dim = (int)(trial.element % gb_rank(view));
  view = gb_select(view, dim, trial.element / GB_MAX_RANK % gb_size(view, dim));
  if (trial.choice % 2) view = gb_transpose(gb_unsqueeze(view, 0), 0, -1);
  overwrite(view);
}

static gb_tensor *write_directly(gb_tensor *h) {
  return now_or_later(trial.cured ? gb_clone(h) : h, write_whole);
}

static gb_tensor *write_through_view(gb_tensor *h) {
  return now_or_later(trial.cured ? gb_clone(h) : h, write_part);
}

/* The step before has left gradients to step with. */
static void step_early(void) {
  if (trial.age == 1) PLANTED(gb_optim_step(trial.optim));
}

static gb_tensor *step_in_forward(gb_tensor *h) { return now_or_later(h, step_early); }

static void side_loss(void) {
  gb_tensor *penalty = gb_mean(gb_mul(trial.kept, trial.kept));
  PLANTED(gb_backward_with(penalty, (gb_backward_options){.retain_graph = trial.cured}));
}

static gb_tensor *side_loss_in_forward(gb_tensor *h) { return now_or_later(h, side_loss); }

static gb_tensor *carry_state(gb_tensor *h) {
  if (trial.retained) return gb_add(h, gb_mul(trial.retained, gb_scalar(0.5)));
  gb_tensor *state = trial.variant ? gb_tanh(h) : h;
  trial.retained = PLANTED(gb_retain(state));
  return state;
}

static gb_tensor *sum_for_a_log(gb_tensor *h) {
  gb_tensor *previous = trial.retained ? trial.retained : gb_retain(gb_scalar(0));
  gb_tensor *figure = gb_mean(h);
  trial.retained = PLANTED(gb_retain(gb_add(previous, figure)));
  gb_release(previous);
  return h;
}

/* It just fits, so what fails is a later allocation. */
static gb_tensor *hoard_memory(gb_tensor *h) {
  PLANTED(gb_zeros(GB_SHAPE(1 + trial.choice % 8, 512, 512)));
  gb_set_memory_limit(gb_memory_held());
  return h;
}

/* The cure lets a gradient of zero through, which changes no sum. */
static gb_tensor *cut(gb_tensor *h, gb_tensor *without_graph) {
  return trial.cured ? gb_add(without_graph, gb_mul(h, gb_scalar(0))) : without_graph;
}

static gb_tensor *detach(gb_tensor *h) {
  gb_tensor *values = PLANTED(gb_detach(h));
  return cut(h, trial.variant ? gb_tanh(values) : values);
}

static gb_tensor *no_derivative(gb_tensor *h) {
  if (trial.variant == 0) {
    gb_tensor *positive = PLANTED(gb_gt(h, gb_scalar(0)));
    return cut(h, gb_cast(positive, GB_F32));
  }
  gb_tensor *scaled = gb_mul(h, gb_scalar(16));
  gb_tensor *whole = PLANTED(gb_cast(scaled, GB_I64));
  return cut(h, gb_div(gb_cast(whole, GB_F32), gb_scalar(16)));
}

static gb_tensor *tanh_without_graph(gb_tensor *h) {
  plant_at(__FILE__, __LINE__ + 1);
  GB_NO_GRAD_GUARD;
  return gb_tanh(h);
}

/* Variant 1 leaves recording off for the rest of the forward pass. */
static gb_tensor *stop_recording(gb_tensor *h) {
  if (trial.variant == 0) return cut(h, tanh_without_graph(h));
  PLANTED(gb_set_grad_enabled(false));
  return gb_tanh(h);
}

static void resume_recording(void) { gb_set_grad_enabled(true); }

static gb_tensor *from_a_closed_scope(gb_tensor *h) {
  GB_SCOPE_GUARD;
  return PLANTED(gb_tanh(h));
}

static gb_tensor *stale_handle(gb_tensor *h) {
  if (trial.variant == 0) return from_a_closed_scope(h);
  if (trial.variant == 1) {
    PLANTED(gb_drop(h));
    return h;
  }
  if (trial.age > 0) return gb_add(h, trial.kept);
  trial.kept = PLANTED(gb_detach(h));
  return h;
}

const Fault graph_faults[] = {
    {"write to a saved value", 2, CURABLE, .at_place = write_directly, .after_forward = later},
    {"write through a view", 2, CURABLE, .at_place = write_through_view, .after_forward = later},
    {"optimiser step before backward", 2, .steps = 2, .may_be_harmless = true,
     .at_place = step_in_forward, .after_forward = later},
    {"second backward pass", 2, CURABLE, .at_place = side_loss_in_forward, .after_forward = later},
    {"state carried without a detach", 2, .steps = 2, .at_place = carry_state},
    {"graphs that pile up", 1, .steps = 100, .at_place = sum_for_a_log},
    {"memory limit", 1, .may_be_harmless = true, .at_place = hoard_memory},
    {"detach", 2, CURABLE, .favours_the_loss = true, .at_place = detach},
    {"op with no derivative", 2, CURABLE, .favours_the_loss = true, .at_place = no_derivative},
    {"no-grad region", 2, CURABLE, .at_place = stop_recording, .after_forward = resume_recording},
    {"stale handle", 3, .steps = 2, .at_place = stale_handle},
    {NULL},
};
