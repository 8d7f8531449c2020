/* Faults in the numbers: NaN, Inf, and labels out of range. */
#include "trial.h"

#include <stdlib.h>

static size_t size_of(gb_tensor *x) {
  int64_t count = gb_numel(x);
  if (count < 1 || count > MAX_ELEMENTS) abort();
  return count;
}

const float *values_with(gb_tensor *x, float value) {
  static float values[MAX_ELEMENTS];
  gb_read_f32(x, values, size_of(x));
  values[trial.element % size_of(x)] = value;
  return values;
}

gb_tensor *operand_with(gb_tensor *h, float value) {
  gb_tensor *tame = gb_add(gb_mul(gb_sigmoid(h), gb_scalar(0.5)), gb_scalar(0.25));
  gb_tensor *others = gb_from_f32(values_with(tame, 0), gb_sizes(h));
  gb_tensor *with_zero = gb_sub(tame, gb_sub(gb_detach(tame), others));
  return gb_add(with_zero, gb_from_f32(values_with(gb_zeros(gb_sizes(h)), value), gb_sizes(h)));
}

static float not_finite(void) { return (float[]){NAN, INFINITY, -INFINITY}[trial.choice % 3]; }

static gb_status spoil_one(void *data, size_t count, void *user) {
  (void)user;
  ((float *)data)[trial.element % count] = not_finite();
  return GB_OK;
}

static gb_tensor *spoiled(gb_tensor *x) {
  if (trial.variant == 0) {
    PLANTED(gb_write_memory(x, spoil_one, NULL));
    return x;
  }
  gb_tensor *loaded = PLANTED(gb_from_f32(values_with(x, not_finite()), gb_sizes(x)));
  if (trial.variant == 1) return loaded;
  gb_tensor *centred = gb_sub(loaded, gb_mean(loaded));
  return gb_mul(centred, gb_scalar(0.5));
}

static void spoil_inputs(gb_tensor **inputs, gb_tensor **labels) {
  (void)labels;
  *inputs = spoiled(*inputs);
}

static gb_tensor *outside_domain(gb_tensor *h) {
  gb_tensor *x = operand_with(h, -2);
  switch (trial.variant) {
  case 0:
    return PLANTED(gb_log(x));
  case 1:
    return PLANTED(gb_log1p(x));
  case 2:
    return PLANTED(gb_sqrt(x));
  case 3:
    return PLANTED(gb_rsqrt(x));
  case 4:
    return PLANTED(gb_acos(x));
  default:
    return PLANTED(gb_pow(x, gb_scalar(1.5)));
  }
}

static gb_tensor *divide_by_zero(gb_tensor *h) {
  gb_tensor *x = operand_with(h, 0);
  switch (trial.variant) {
  case 0:
    return PLANTED(gb_div(h, x));
  case 1:
    return PLANTED(gb_div(gb_mul(h, x), x));
  case 2:
    return PLANTED(gb_log(x));
  default:
    return PLANTED(gb_rsqrt(x));
  }
}

static gb_tensor *overflow(gb_tensor *h) {
  gb_tensor *x = operand_with(h, trial.variant == 2 ? 1e20F : 100);
  switch (trial.variant) {
  case 0:
    return PLANTED(gb_exp(x));
  case 1:
    return PLANTED(gb_pow(x, gb_scalar(20)));
  default:
    return PLANTED(gb_mul(x, x));
  }
}

static gb_tensor *infinite_slope(gb_tensor *h) {
  gb_tensor *x = operand_with(h, trial.variant == 2 ? 1 : 0);
  switch (trial.variant) {
  case 0:
    return PLANTED(gb_sqrt(x));
  case 1:
    return PLANTED(gb_pow(x, gb_scalar(0.3)));
  default:
    return PLANTED(gb_acos(x));
  }
}

static gb_tensor *unselected_branch(gb_tensor *h) {
  gb_tensor *x = operand_with(h, (float[]){100, 0, 0, -2}[trial.variant]);
  gb_tensor *safe = gb_logical_and(gb_gt(x, gb_scalar(0)), gb_lt(x, gb_scalar(1)));
  gb_tensor *branch;
  switch (trial.variant) {
  case 0:
    branch = PLANTED(gb_exp(x));
    break;
  case 1:
    branch = PLANTED(gb_log(x));
    break;
  case 2:
    branch = PLANTED(gb_div(h, x));
    break;
  default:
    branch = PLANTED(gb_sqrt(x));
  }
  if (trial.choice % 2) return gb_where(safe, branch, h);
  return gb_masked_fill(branch, gb_logical_not(safe), 0);
}

static gb_tensor *rows_of(gb_tensor *h) {
  return gb_reshape(h, GB_SHAPE(-1, gb_rank(h) ? gb_size(h, -1) : 1));
}

static gb_tensor *row_numbers(gb_tensor *rows) {
  return gb_unsqueeze(gb_arange(0, gb_size(rows, 0), 1), 1);
}

static gb_tensor *future_of(gb_tensor *rows) {
  int64_t columns = gb_size(rows, 1);
  return gb_gt(gb_arange(0, columns, 1), gb_remainder(row_numbers(rows), gb_scalar(columns)));
}

static gb_tensor *with_masked_softmax(gb_tensor *h, gb_tensor *blocked, bool by_adding) {
  gb_tensor *rows = rows_of(h);
  gb_tensor *base = by_adding ? gb_zeros(gb_sizes(rows)) : rows;
  gb_tensor *filled = gb_masked_fill(base, blocked, -INFINITY);
  gb_tensor *scores = by_adding ? gb_add(rows, filled) : filled;
  gb_tensor *weights = gb_softmax(scores, 1);
  return gb_add(h, gb_reshape(weights, gb_sizes(h)));
}

gb_tensor *with_harmless_mask(gb_tensor *h) {
  return with_masked_softmax(h, future_of(rows_of(h)), trial.choice / 8 % 2);
}

static gb_tensor *mask_whole_row(gb_tensor *h) {
  gb_tensor *rows = rows_of(h);
  gb_tensor *is_pad = gb_eq(row_numbers(rows), gb_scalar(trial.element % gb_size(rows, 0)));
  gb_tensor *blocked = PLANTED(gb_logical_or(future_of(rows), is_pad));
  return with_masked_softmax(h, blocked, trial.variant);
}

static gb_optim *too_fast(gb_list params) {
  double rate = pow(10, 2 + trial.choice % 8);
  if (trial.variant == 0) return PLANTED(gb_sgd(params, rate));
  if (trial.variant == 1) return PLANTED(gb_sgd_with(params, rate, (gb_sgd_options){0.9, 0.01}));
  return PLANTED(gb_adamw(params, rate));
}

/* Where the inputs are tokens, half of the trials spoil those. */
static void spoil_labels(gb_tensor **inputs, gb_tensor **labels) {
  static int64_t values[MAX_ELEMENTS];
  gb_tensor **ids = gb_dtype_of(*inputs) == GB_I64 && trial.choice % 2 ? inputs : labels;
  gb_read_i64(*ids, values, size_of(*ids));
  values[trial.element % size_of(*ids)] = (int64_t[]){trial.sizes.outputs, 255, -1}[trial.variant];
  *ids = PLANTED(gb_from_i64(values, gb_sizes(*ids)));
}

const Fault value_faults[] = {
    {"NaN or Inf in the input", 3, .may_be_harmless = true, .needs_float_inputs = true,
     .at_batch = spoil_inputs},
    {"NaN or Inf in an initial weight", 3, .at_weight = spoiled},
    {"outside an op's domain", 6, .at_place = outside_domain},
    {"division by zero", 4, .may_be_harmless = true, .at_place = divide_by_zero},
    {"overflow", 3, .may_be_harmless = true, .at_place = overflow},
    {"infinite derivative", 3, .may_be_harmless = true, .at_place = infinite_slope},
    {"0 * Inf in an unselected branch", 4, .may_be_harmless = true, .at_place = unselected_branch},
    {"fully masked softmax row", 2, .at_place = mask_whole_row},
    {"learning rate too high", 3, .steps = 60, .may_be_harmless = true, .optimiser = too_fast},
    {"label out of range", 3, .at_batch = spoil_labels},
    {NULL},
};
