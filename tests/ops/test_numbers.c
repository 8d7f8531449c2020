/* Long sums, exp and random numbers. */
#include "support.h"
#include "table.h"

#include <float.h>
#include <stdlib.h>

/* Adding in order would stop at 2^24. */
TEST(a_hundred_million_ones_sum_to_that) {
  gb_tensor *ones = gb_ones(GB_SHAPE(100000000));
  for (int tier = 0; use_tier(tier); tier++) {
    gb_set_threads(1 + 2 * (tier % 2));
    assert_true(gb_item(gb_sum(ones)) == 1e8);
    assert_true(gb_item(gb_mean(ones)) == 1);
  }
}

TEST(a_long_leading_dimension_sums_accurately) {
  gb_tensor *ones = gb_ones(GB_SHAPE(17000000, 2)), *tenths = gb_full(GB_SHAPE(1000000, 3), 0.1);
  for (int tier = 0; use_tier(tier); tier++) {
    gb_set_threads(1 + tier % 2);
    assert_close(gb_sum_dim(ones, 0, false), DOUBLES(17e6, 17e6), 0);
    assert_close(gb_sum_dim(tenths, 0, false), DOUBLES(1e5, 1e5, 1e5), 1e-6);
  }
}

TEST(a_running_sum_adds_in_order) {
  assert_close(gb_cumsum(FLOATS(1e20F, 0, -1e20F, 1), 0), FLOATS(1e20F, 1e20F, 0, 1), 0);
  assert_close(gb_cumsum(DOUBLES(-1e308, 0, 1e308, 1e308), 0), DOUBLES(-1e308, -1e308, 0, 1e308),
               0);
}

/* Added to 2^24 one at a time, the ones would all be rounded away. */
TEST(a_large_bias_does_not_swallow_small_products) {
  gb_tensor *image = gb_ones(GB_SHAPE(1, 8, 9, 9)), *weight = gb_ones(GB_SHAPE(4, 8, 2, 2));
  for (int tier = 0; use_tier(tier); tier++)
    assert_close(gb_conv2d(image, weight, gb_full(GB_SHAPE(4), 0x1p24), (gb_conv_options){0}),
                 gb_full(GB_SHAPE(1, 4, 8, 8), 0x1p24 + 32), 0);
}

/* The error is under an epsilon of the exact value, or for a subnormal, under the smallest one. */
static void check_exp(gb_dtype type, double from, double to, double epsilon, double least_normal) {
  enum { POINTS = 40001 };
  gb_tensor *steps = gb_cast(gb_arange(0, POINTS, 1), GB_F64);
  gb_tensor *x =
      gb_cast(gb_add(gb_mul(steps, gb_scalar((to - from) / (POINTS - 1))), gb_scalar(from)), type);
  TEMPORARIES;
  Array in = array_of(x), out = array_of(gb_exp(x));
  for (int i = 0; i < POINTS; i++) {
    long double exact = expl(in.values[i]);
    long double error = fabsl(out.values[i] - exact) / fmaxl(exact, least_normal) / epsilon;
    if (!(error <= 1)) fail_msg("at %.17g the error is %.2Lf epsilons", in.values[i], error);
  }
}

TEST(exp_is_right_to_the_last_place_from_underflow_to_overflow) {
  for (int tier = 0; use_tier(tier); tier++) {
    check_exp(GB_F32, -110, 88.72, FLT_EPSILON, FLT_MIN);
    check_exp(GB_F64, -750, 709.78, DBL_EPSILON, DBL_MIN);
    assert_close(gb_exp(FLOATS(0, 88.73F, 1e30F, INFINITY, -1e30F, -INFINITY, NAN)),
                 FLOATS(1, INFINITY, INFINITY, INFINITY, 0, 0, NAN), 0);
    assert_close(gb_exp(DOUBLES(0, 709.79, 1e300, INFINITY, -1e300, -INFINITY, NAN)),
                 DOUBLES(1, INFINITY, INFINITY, INFINITY, 0, 0, NAN), 0);
  }
}

enum { DRAWS = 400003 };

/* The mean is within five standard errors of what it should be. */
static void check_mean(gb_tensor *x, double mean, double variance) {
  double actual = gb_item(gb_mean(x));
  if (!(fabs(actual - mean) < 5 * sqrt(variance / (double)gb_numel(x))))
    fail_msg("the mean is %g, not %g", actual, mean);
}

/* Of values with mean 0 and variance 1, at the distances at which a generator's blocks repeat. */
static void check_uncorrelated(gb_tensor *x) {
  for (int lag = 1; lag <= 64; lag *= 2)
    check_mean(gb_mul(gb_slice(x, 0, lag, DRAWS), gb_slice(x, 0, 0, -lag)), 0, 1);
}

TEST(uniform_numbers_have_the_right_moments) {
  gb_tensor *u = gb_cast(gb_rand(GB_SHAPE(DRAWS)), GB_F64), *power = u;
  for (int k = 1; k <= 4; k++, power = gb_mul(power, u))
    check_mean(power, 1.0 / (k + 1), 1.0 / (2 * k + 1) - 1.0 / ((k + 1) * (k + 1)));
  check_uncorrelated(gb_mul(gb_sub(u, gb_scalar(0.5)), gb_scalar(sqrt(12))));
  TEMPORARIES;
  Array values = array_of(u);
  for (int i = 0; i < DRAWS; i++) assert_true(values.values[i] >= 0 && values.values[i] < 1);
}

TEST(normal_numbers_have_the_right_moments) {
  static const double moments[] = {1, 0, 1, 0, 3, 0, 15, 0, 105};
  gb_tensor *x = gb_cast(gb_randn(GB_SHAPE(DRAWS)), GB_F64), *power = x;
  for (size_t k = 1; k <= 4; k++, power = gb_mul(power, x))
    check_mean(power, moments[k], moments[2 * k] - moments[k] * moments[k]);
  check_uncorrelated(x);
  check_uncorrelated(gb_div(gb_sub(gb_mul(x, x), gb_scalar(1)), gb_scalar(sqrt(2))));
}

TEST(random_integers_fill_their_range_evenly) {
  enum { HIGH = 7 };
  TEMPORARIES;
  Array draws = array_of(gb_randint(HIGH, GB_SHAPE(DRAWS)));
  assert_int_equal(draws.type, GB_I64);
  int counts[HIGH] = {0};
  for (int i = 0; i < DRAWS; i++) {
    assert_in_range((int64_t)draws.values[i], 0, HIGH - 1);
    counts[(int)draws.values[i]]++;
  }
  for (int i = 0; i < HIGH; i++)
    assert_true(fabs(counts[i] - 1.0 * DRAWS / HIGH) < 5 * sqrt(1.0 * DRAWS / HIGH));
  assert_null(gb_randint(0, GB_SHAPE(1)));
  assert_error(GB_ERR_ARGUMENT, "randint()");
}

TEST(dropout_keeps_the_right_share_and_rescales) {
  gb_tensor *kept = gb_dropout(gb_ones(GB_SHAPE(DRAWS)), 0.2);
  assert_close(gb_mul(kept, kept), gb_mul(kept, gb_scalar(1.25)), 1e-6); /* each is 0 or 1.25 */
  check_mean(kept, 1, 0.25);
  check_uncorrelated(gb_mul(gb_sub(kept, gb_scalar(1)), gb_scalar(2)));
}

TEST(later_draws_and_other_seeds_are_independent) {
  gb_tensor *first = gb_randn(GB_SHAPE(DRAWS));
  check_mean(gb_mul(first, gb_randn(GB_SHAPE(DRAWS))), 0, 1);
  gb_seed(2);
  check_mean(gb_mul(first, gb_randn(GB_SHAPE(DRAWS))), 0, 1);
}

/* Normal numbers go through log, sin and cos, whose last bit differs between tiers. */
TEST(a_seed_gives_the_same_numbers_on_any_tier_and_thread_count) {
  gb_tensor *standard[3] = {NULL};
  for (int tier = 0; use_tier(tier); tier++) {
    gb_tensor *normal_of_tier = NULL;
    for (int threads = 1; threads <= 3; threads++) {
      gb_set_threads(threads);
      gb_seed(5);
      gb_tensor *uniform = gb_rand(GB_SHAPE(100003));
      gb_tensor *integers = gb_randint(1000, GB_SHAPE(70001));
      gb_tensor *normal = gb_randn(GB_SHAPE(100003));
      if (!standard[0]) standard[0] = uniform, standard[1] = integers, standard[2] = normal;
      if (!normal_of_tier) normal_of_tier = normal;
      assert_close(uniform, standard[0], 0);
      assert_close(integers, standard[1], 0);
      assert_close(normal, standard[2], 2e-6);
      assert_close(normal, normal_of_tier, 0);
    }
  }
}

RUN_CASES(CASE(a_hundred_million_ones_sum_to_that), CASE(a_long_leading_dimension_sums_accurately),
          CASE(a_running_sum_adds_in_order), CASE(a_large_bias_does_not_swallow_small_products),
          CASE(exp_is_right_to_the_last_place_from_underflow_to_overflow),
          CASE(uniform_numbers_have_the_right_moments), CASE(normal_numbers_have_the_right_moments),
          CASE(random_integers_fill_their_range_evenly),
          CASE(dropout_keeps_the_right_share_and_rescales),
          CASE(later_draws_and_other_seeds_are_independent),
          CASE(a_seed_gives_the_same_numbers_on_any_tier_and_thread_count))
