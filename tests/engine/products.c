/* Products of random shapes against a triple loop, on both sides of the choice between the
 * library's own kernel and OpenBLAS. */
#include "support.h"

#include <stdlib.h>

static int64_t random_below(int64_t limit) {
  return (int64_t)gb_item(gb_randint(limit, GB_SHAPE(1)));
}

static int64_t random_side(void) {
  static const int64_t limits[] = {3, 20, 70, 300};
  return 1 + random_below(limits[random_below(4)]);
}

/* Small whole numbers, whose sums are exact in any order, in one of three layouts. */
static gb_tensor *random_matrix(int64_t rows, int64_t columns, gb_dtype dtype) {
  int64_t layout = random_below(3);
  gb_shape shape =
      layout == 0 ? GB_SHAPE(columns, rows) : GB_SHAPE(rows, columns + 3 * (layout - 1));
  gb_tensor *x = gb_cast(gb_sub(gb_randint(9, shape), gb_scalar(4)), dtype);
  return layout == 0 ? gb_transpose(x, 0, 1) : gb_slice(x, 1, 0, columns);
}

static double *values_of(gb_tensor *x) {
  double *values = malloc((size_t)gb_numel(x) * sizeof *values);
  assert_ok(gb_read_f64(x, values, (size_t)gb_numel(x)));
  return values;
}

static gb_tensor *plain_product(gb_tensor *a, gb_tensor *b) {
  int64_t m = gb_size(a, 0), k = gb_size(a, 1), n = gb_size(b, 1);
  double *left = values_of(a), *right = values_of(b), *sums = calloc((size_t)(m * n), sizeof *sums);
  for (int64_t i = 0; i < m; i++)
    for (int64_t p = 0; p < k; p++)
      for (int64_t j = 0; j < n; j++) sums[i * n + j] += left[i * k + p] * right[p * n + j];
  gb_tensor *product = gb_from_f64(sums, GB_SHAPE(m, n));
  free(left);
  free(right);
  free(sums);
  return product;
}

static void check_linear(int64_t m, int64_t n, int64_t k, gb_dtype dtype) {
  GB_SCOPE_GUARD;
  gb_tensor *x = random_matrix(m, k, dtype), *seed = random_matrix(m, n, dtype);
  gb_tensor *w = gb_param("w", random_matrix(n, k, dtype));
  gb_tensor *bias = gb_select(random_matrix(1, random_below(4) ? n : 1, dtype), 0, 0);
  gb_tensor *expected = plain_product(x, gb_transpose(w, 0, 1));
  assert_close(gb_matmul(x, random_below(2) ? gb_transpose(w, 0, 1)
                                            : gb_cat(GB_LIST(gb_transpose(w, 0, 1)), 0)),
               expected, 0);
  gb_tensor *y = gb_linear(x, w, bias);
  assert_close(y, gb_add(expected, bias), 0);

  /* The second use of w adds its gradient to the first's in place. */
  assert_ok(gb_backward_from(gb_add(y, gb_linear(x, w, GB_NONE)), seed, (gb_backward_options){0}));
  assert_close(gb_grad(w), gb_mul(plain_product(gb_transpose(seed, 0, 1), x), gb_scalar(2)), 0);
}

TEST(products_are_exact_at_every_tier_and_thread_count) {
  for (int tier = GB_KERNELS_BASELINE;
       tier <= GB_KERNELS_AVX512 && gb_set_kernel_tier(tier) == GB_OK; tier++)
    for (int trial = 0; trial < 200; trial++) {
      gb_dtype dtype = trial % 2 ? GB_F64 : GB_F32;
      gb_set_threads(1 + trial % 3);
      if (trial < 6) check_linear(150, 280, 290, dtype);
      int64_t m = random_side(), n = random_side();
      check_linear(m, n, random_side(), dtype);
    }
}

/* Past a band of rows, a block's width and its depth; with columns a page apart; and for OpenBLAS.
 */
TEST(so_are_products_that_are_cut_into_blocks) {
  static const int64_t sides[][3] = {
      {2300, 70, 9}, {20, 1200, 70}, {50, 13, 2100}, {70, 1024, 40}, {260, 530, 270}};
  for (int tier = GB_KERNELS_BASELINE;
       tier <= GB_KERNELS_AVX512 && gb_set_kernel_tier(tier) == GB_OK; tier++)
    for (size_t i = 0; i < sizeof sides / sizeof *sides; i++)
      for (int trial = 0; trial < 4; trial++) {
        gb_set_threads(1 + trial / 2);
        check_linear(sides[i][0], sides[i][1], sides[i][2], trial % 2 ? GB_F64 : GB_F32);
      }
}

RUN_CASES(CASE(products_are_exact_at_every_tier_and_thread_count),
          CASE(so_are_products_that_are_cut_into_blocks))
