/* Only products that are large on every side go to OpenBLAS. */
#include "stress.h"

enum { M = 300, N = 260, K = 270 };

/* Small whole numbers, so that every order of summing gives the same. */
static gb_tensor *matrix(int64_t rows, int64_t columns, gb_dtype dtype, bool by_columns) {
  gb_shape stored = by_columns ? GB_SHAPE(columns, rows + 1) : GB_SHAPE(rows, columns + 1);
  gb_tensor *x = gb_slice(gb_param("x", gb_cast(gb_randint(4, stored), dtype)), 1, 0, -1);
  return by_columns ? gb_transpose(x, 0, 1) : x;
}

static gb_tensor *sum_of_products(gb_tensor *a, gb_tensor *b) {
  return gb_sum_dim(gb_mul(gb_unsqueeze(gb_detach(a), 2), gb_detach(b)), 1, false);
}

static bool equal(gb_tensor *a, gb_tensor *b) { return gb_item(gb_sum(gb_ne(a, b))) == 0; }

/* Using the product twice makes the second gradient add to the first. */
static void check_all_layouts(void *dtype) {
  for (int layout = 0; layout < 4; layout++) {
    GB_SCOPE_GUARD;
    gb_tensor *a = matrix(M, K, *(gb_dtype *)dtype, layout & 1);
    gb_tensor *b = matrix(K, N, *(gb_dtype *)dtype, layout & 2);
    gb_tensor *product = gb_matmul(a, b), *seed = gb_detach(matrix(M, N, *(gb_dtype *)dtype, 0));
    REQUIRE(equal(product, sum_of_products(a, b)));
    gb_tensor *loss = gb_sum(gb_mul(gb_add(product, gb_matmul(a, b)), seed));
    GB_NO_GRAD_GUARD;
    REQUIRE(
        equal(gb_derivative(loss, a), sum_of_products(gb_add(seed, seed), gb_transpose(b, 0, 1))));
  }
}

TEST(large_products_are_right_in_two_threads_at_once) {
  /* With AVX-512, only the unsplit product is thick enough for OpenBLAS. */
  for (int threads = 1; threads <= 2; threads++) {
    gb_set_threads(threads);
    pthread_t other = start_thread(check_all_layouts, &(gb_dtype){GB_F64});
    check_all_layouts(&(gb_dtype){GB_F32});
    pthread_join(other, NULL);
  }
}

RUN_CASES(CASE(large_products_are_right_in_two_threads_at_once))
