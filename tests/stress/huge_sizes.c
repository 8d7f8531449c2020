/* Sizes at the limits give a result or an error at once. An empty tensor can have a huge number of
 * rows, and an expanded one a huge number of elements, at no cost in memory. */
#include "stress.h"

#include <limits.h>

#define VAST ((int64_t)1 << 44)

/* A result goes on through backward, unless summing it would itself take for ever. */
static void check(gb_tensor *y) {
  bool failed = !y || (gb_requires_grad(y) && gb_numel(y) < 1000 && gb_backward(gb_sum(y)));
  gb_status kind = last_kind();
  assert_true(!failed || kind == GB_ERR_ARGUMENT || kind == GB_ERR_SHAPE || kind == GB_ERR_DTYPE ||
              kind == GB_ERR_INDEX || kind == GB_ERR_OUT_OF_MEMORY ||
              (y && kind == GB_ERR_NON_FINITE));
  gb_clear_error();
}

static void try_along(gb_tensor *x, int dim) {
  gb_tensor *(*const reductions[])(gb_tensor *, int, bool) = {
      gb_sum_dim, gb_mean_dim, gb_var_dim,    gb_norm_dim,
      gb_max_dim, gb_min_dim,  gb_argmax_dim, gb_logsumexp_dim};
  for (size_t i = 0; i < sizeof reductions / sizeof *reductions; i++)
    check(reductions[i](x, dim, false));
  gb_tensor *ids = gb_cast(x, GB_I64);
  check(gb_softmax(x, dim));
  check(gb_log_softmax(x, dim));
  check(gb_cumsum(x, dim));
  check(gb_cat(GB_LIST(x, x, x, x, x), dim));
  check(gb_stack(GB_LIST(x, x, x, x, x), dim));
  check(gb_gather(x, dim, ids));
  check(gb_scatter_add(x, dim, ids, x));
  check(gb_index_select(x, dim, gb_arange(0, 0, 1)));
  check(gb_index_select(x, dim, INTEGERS(0)));
  check(gb_slice_step(x, dim, INT64_MIN, INT64_MAX, INT64_MAX));
  check(gb_select(x, dim, -1));
}

static void try_layers(gb_tensor *x) {
  int64_t width = gb_size(x, -1);
  gb_tensor *one = gb_ones(GB_SHAPE(1));
  check(gb_matmul(x, gb_transpose(x, -1, -2)));
  check(gb_matmul(gb_transpose(x, -1, -2), x));
  check(gb_linear(x, gb_expand(one, GB_SHAPE(1, width)), GB_NONE));
  check(gb_layer_norm(x, GB_NONE, GB_NONE, 1e-5));
  check(gb_rms_norm(x, GB_NONE, 1e-5));
  check(gb_attention(x, x, x, (gb_attention_options){.causal = true}));
  check(gb_conv2d(x, gb_expand(one, GB_SHAPE(1, gb_size(x, 1), 1, 1)), GB_NONE,
                  (gb_conv_options){0}));
  check(gb_conv2d(x, x, GB_NONE, (gb_conv_options){0}));
  check(gb_max_pool2d(x, 1, 0));
  check(gb_avg_pool2d(x, 1, 0));
  check(gb_embedding(gb_ones(GB_SHAPE(1, 1)), gb_cast(x, GB_I64)));
  check(gb_mse_loss(x, x));
  check(gb_binary_cross_entropy_with_logits(x, x));
  check(gb_cross_entropy(x, gb_cast(gb_sum_dim(x, 1, false), GB_I64)));
}

TEST(empty_tensors_with_a_vast_number_of_rows) {
  gb_set_memory_limit(64 << 20);
  for (int layout = 0; layout < 4 * 4 * 2; layout++) {
    GB_SCOPE_GUARD;
    gb_shape shape = GB_SHAPE(1, 1, 1, 1);
    shape.dim[layout % 4] = layout < 16 ? VAST : INT_MAX;
    shape.dim[layout / 4 % 4] = 0;
    gb_tensor *x = gb_param("x", gb_zeros(shape));
    assert_non_null(x);
    check(gb_dropout(gb_add_(gb_neg(x), x), 0.5));
    check(gb_tril(x, 0));
    check(gb_reshape(x, GB_SHAPE(-1, VAST)));
    check(gb_add(gb_var(x), gb_add(gb_norm(x), gb_logsumexp(x))));
    for (int dim = 0; dim < 4; dim++) try_along(x, dim);
    try_layers(x);
  }
}

TEST(results_too_large_for_memory) {
  gb_set_memory_limit(64 << 20);
  gb_tensor *x = gb_expand(gb_param("x", FLOATS(1)), GB_SHAPE(1, 1, 1 << 23, 1 << 23));
  gb_tensor *results[] = {gb_exp(x),
                          gb_tril(x, 0),
                          gb_softmax(x, -1),
                          gb_cumsum(x, -1),
                          gb_matmul(x, x),
                          gb_dropout(x, 0.5),
                          gb_param("copy", x),
                          gb_cat(GB_LIST(x, x), 0),
                          gb_layer_norm(x, GB_NONE, GB_NONE, 1e-5),
                          gb_max_pool2d(x, 2, 0),
                          gb_randn(gb_sizes(x)),
                          gb_add(x, gb_reshape(x, GB_SHAPE(1 << 23, 1 << 23, 1, 1)))};
  for (size_t i = 0; i < sizeof results / sizeof results[0]; i++) assert_null(results[i]);
  assert_error(GB_ERR_SHAPE, "past the limit");
}

TEST(extreme_numbers_as_arguments) {
  gb_set_memory_limit(64 << 20);
  const int64_t wide[] = {INT64_MIN, INT64_MIN + 1, -1, 0, 1, VAST, INT64_MAX};
  const int narrow[] = {INT_MIN, -1, 0, 1, 1 << 16, 1 << 30, INT_MAX};
  gb_tensor *x = gb_param("x", gb_ones(GB_SHAPE(1, 1, 3, 3)));
  for (int n = 0; n < 7 * 7 * 7; n++) {
    GB_SCOPE_GUARD;
    int i = n % 7, j = n / 7 % 7, k = n / 49;
    check(gb_arange(wide[i], wide[j], wide[k]));
    check(gb_slice_step(x, 2, wide[i], wide[j], wide[k]));
    check(gb_select(x, narrow[i], wide[j]));
    check(gb_tril(x, wide[i]));
    check(gb_randint(wide[i], GB_SHAPE(wide[j], wide[k])));
    check(gb_reshape(x, GB_SHAPE(wide[i], wide[j], wide[k])));
    check(gb_expand(x, GB_SHAPE(wide[i], wide[j], wide[k], 3)));
    check(gb_permute(x, GB_SHAPE(wide[i], wide[j], wide[k], 3)));
    check(gb_index_select(x, 2, INTEGERS(wide[i])));
    check(gb_floor_divide(INTEGERS(wide[i]), INTEGERS(wide[j])));
    check(gb_remainder(INTEGERS(wide[i]), INTEGERS(wide[j])));
    check(gb_pow(INTEGERS(wide[i]), INTEGERS(wide[j])));
    check(gb_max_pool2d(x, narrow[i], narrow[j]));
    check(gb_avg_pool2d(x, narrow[i], narrow[j]));
    check(gb_conv2d(x, x, GB_NONE, (gb_conv_options){narrow[i], narrow[j], narrow[k]}));
    check(gb_conv2d(x, x, GB_NONE, (gb_conv_options){.groups = narrow[i]}));
  }
}

RUN_CASES(CASE(empty_tensors_with_a_vast_number_of_rows), CASE(results_too_large_for_memory),
          CASE(extreme_numbers_as_arguments))
