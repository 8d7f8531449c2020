/* Runs every check on every row of rows.h. With an op's name as its argument, on that op only. */
#include "support.h"
#include "table.h"

#include <stdlib.h>

/* The functions that return a tensor and have no row, since other tests cover them. */
static const char *const not_ops[] = {
    "from_bool",
    "from_f32",
    "from_f64",
    "from_i64", /* every sample is made with these */
    "rand",
    "randint",
    "randn", /* test_numbers.c */
    "apply",
    "checkpoint",
    "derivative",
    "grad",
    "param",
    "params_add",
    "params_add_buffer",
    "params_get",
    "saved",
    "retain",
    "scope_close_keeping",
};

static const char *chosen_op;

static void check_samples(unsigned selection, Visitor check) {
  faults = 0;
  for_samples(chosen_op, selection, check);
  assert_int_equal(faults, 0);
}

static bool is_accounted_for(const char *name) {
  for (int i = 0; i < row_count; i++)
    if (strcmp(rows[i].op, name) == 0) return true;
  for (size_t i = 0; i < sizeof not_ops / sizeof *not_ops; i++)
    if (strcmp(not_ops[i], name) == 0) return true;
  print_error("gb_%s has no row in tests/ops/rows.h, and is not in not_ops.\n", name);
  return false;
}

TEST(every_op_has_a_row) {
  FILE *header = fopen(HEADER_PATH, "r");
  assert_non_null(header);
  int declared = 0, missing = 0;
  for (char line[256], name[64]; fgets(line, sizeof line, header);)
    if (sscanf(line, "GB_API(gb_tensor *, gb_%63[a-z0-9_]", name) == 1 ||
        sscanf(line, "GB_EXPORT gb_tensor *gb_%63[a-z0-9_]", name) == 1)
      declared++, missing += !is_accounted_for(name);
  fclose(header);
  assert_int_equal(missing, 0);
  assert_true(declared > row_count / 2);
}

static void check_refusal(const Sample *sample) {
  if (sample->error) expect_refusal(sample, run(sample, (Setup){0}).status, sample->error);
}

static Sample all_as(const Sample *sample, int type) {
  Sample typed = variant_of(sample, ", as %s", type_names[type]);
  for (int i = 0; i < typed.count; i++) retype(&typed, i, type);
  return typed;
}

static void check_setup(const Sample *sample, Setup setup, const Outcome *expected) {
  TEMPORARIES;
  static const char *const layouts[] = {"contiguous", "transposed", "stepped", "expanded"};
  Sample labelled = *sample;
  snprintf(labelled.label, LABEL_SIZE, "%.140s, %s %#x, constant %#x", sample->label,
           layouts[setup.layout], setup.laid_out, setup.constant);
  Outcome actual = run(&labelled, setup);
  compare_outcomes(&labelled, &actual, expected);
}

/* Random numbers of one type are not those of another. */
static int reference_type(const Sample *sample, int type) {
  return is_float(type) && sample->row->torch ? GB_F64 : type;
}

/* Each operand alone, the incoming gradient alone, and all at once. */
static void check_layouts(const Sample *sample) {
  for (Layout layout = TRANSPOSED; layout < LAYOUT_COUNT; layout++)
    for (int i = 0; i <= sample->count + 1; i++) {
      unsigned mask = i < sample->count ? 1U << i : i == sample->count ? INCOMING : EVERY;
      Outcome expected = run(sample, (Setup){layout, mask, .copied = true});
      check_setup(sample, (Setup){layout, mask}, &expected);
    }
}

/* An op saves only what the wanted gradients need, and nothing if none is wanted. */
static void check_constant_operands(const Sample *sample) {
  Outcome expected = run(sample, (Setup){0});
  for (unsigned mask = 1; mask < 1U << sample->count; mask++)
    check_setup(sample, (Setup){.constant = mask}, &expected);
}

/* Each tier runs the sample in each layout, on 1, 2 and 3 threads in turn. The standard is the
 * baseline tier on one thread, with contiguous operands. */
static void check_type_on_tiers(const Sample *sample, int type) {
  TEMPORARIES;
  Sample typed = all_as(sample, type), standard = all_as(sample, reference_type(sample, type));
  Outcome expected = {0};
  /* Sums over equal values cancel or pile up their rounding, which would drown f32. */
  Layout last = type == GB_F64 || (type == GB_F32 && sample->row->elementwise) ? EXPANDED : STEPPED;
  if (!is_float(type)) last = TRANSPOSED;
  for (Layout layout = CONTIGUOUS; layout <= last; layout++) {
    use_tier(GB_KERNELS_BASELINE);
    gb_set_threads(1);
    /* Only the last operand is transposed, so that it runs across the others. */
    unsigned mask = layout == TRANSPOSED ? (1U << sample->count) >> 1 : EVERY;
    if (layout == CONTIGUOUS || layout == EXPANDED)
      expected = run(&standard, (Setup){layout, mask, .copied = true});
    for (int tier = 0; use_tier(tier); tier++) {
      gb_set_threads(1 + (tier + (int)layout + type + 1) % 3);
      check_setup(&typed, (Setup){layout, mask}, &expected);
    }
  }
}

static void check_tiers(const Sample *sample) {
  for (int type = GB_F32; type <= GB_BOOL; type++) check_type_on_tiers(sample, type);
}

TEST(values_and_gradients_match_pytorch) { check_samples(SENT_TO_PYTORCH, check_against_pytorch); }
TEST(first_derivatives_match_differences) { check_samples(SMALL, check_first_derivatives); }
TEST(second_derivatives_match_differences) { check_samples(SMALL, check_second_derivatives); }
TEST(third_derivatives_match_differences) { check_samples(LEADING, check_third_derivatives); }
TEST(a_recorded_backward_gives_the_same) { check_samples(SMALL | LARGE, check_recorded_backward); }
TEST(gradients_of_several_uses_add_up) { check_samples(SMALL | LARGE, check_accumulation); }
TEST(overwriting_never_gives_a_wrong_gradient) { check_samples(SMALL, check_overwriting); }
TEST(strides_do_not_matter) { check_samples(SMALL, check_layouts); }
TEST(any_operand_may_be_constant) { check_samples(SMALL, check_constant_operands); }
TEST(types_tiers_and_threads_agree) { check_samples(SMALL | SWEPT | LARGE, check_tiers); }
TEST(bad_shapes_and_types_are_refused) { check_samples(REFUSED | VARIED, check_refusal); }
TEST(bad_handles_are_refused) { check_samples(LEADING, check_bad_handles); }
TEST(nodes_are_named_after_the_op) { check_samples(SMALL, check_node_name); }
TEST(a_nan_is_traced_to_its_data) { check_samples(SMALL, check_nan_is_traced); }
TEST(a_last_nan_is_traced_on_every_tier) {
  check_samples(TAILED | LARGE, check_last_nan_is_traced);
}
TEST(a_nan_gradient_is_traced_to_its_data) { check_samples(SMALL, check_nan_gradient_is_traced); }
TEST(overflow_is_noticed) { check_samples(SMALL, check_overflow_is_noticed); }

int main(int argc, char **argv) {
  chosen_op = argc > 1 ? argv[1] : NULL;
  if (chosen_op && !is_accounted_for(chosen_op)) return EXIT_FAILURE;
  const struct CMUnitTest cases[] = {
      CASE(every_op_has_a_row),
      CASE(values_and_gradients_match_pytorch),
      CASE(first_derivatives_match_differences),
      CASE(second_derivatives_match_differences),
      CASE(third_derivatives_match_differences),
      CASE(a_recorded_backward_gives_the_same),
      CASE(gradients_of_several_uses_add_up),
      CASE(overwriting_never_gives_a_wrong_gradient),
      CASE(strides_do_not_matter),
      CASE(any_operand_may_be_constant),
      CASE(types_tiers_and_threads_agree),
      CASE(bad_shapes_and_types_are_refused),
      CASE(bad_handles_are_refused),
      CASE(nodes_are_named_after_the_op),
      CASE(a_nan_is_traced_to_its_data),
      CASE(a_last_nan_is_traced_on_every_tier),
      CASE(a_nan_gradient_is_traced_to_its_data),
      CASE(overflow_is_noticed),
  };
  return cmocka_run_group_tests(cases, NULL, NULL);
}
