/* Included ahead of the workloads' own sources, so that each result and each initial weight passes
 * through trial.c, which may plant a fault there. */
#pragma once

#include <gradblame.h>

gb_tensor *tap_result(const gb_site *site, gb_tensor *result);
gb_tensor *tap_weight(gb_tensor *initial);

#ifdef TAP_OPS
#define TAPPED(op, ...) tap_result(GB_HERE, op(GB_HERE, __VA_ARGS__))

#undef gb_params_add
#define gb_params_add(params, name, x) gb_params_add_at(GB_HERE, params, name, tap_weight(x))

#undef gb_add
#define gb_add(...) TAPPED(gb_add_at, __VA_ARGS__)
#undef gb_attention
#define gb_attention(...) TAPPED(gb_attention_at, __VA_ARGS__)
#undef gb_cat
#define gb_cat(...) TAPPED(gb_cat_at, __VA_ARGS__)
#undef gb_conv2d
#define gb_conv2d(...) TAPPED(gb_conv2d_at, __VA_ARGS__)
#undef gb_cross_entropy
#define gb_cross_entropy(...) TAPPED(gb_cross_entropy_at, __VA_ARGS__)
#undef gb_embedding
#define gb_embedding(...) TAPPED(gb_embedding_at, __VA_ARGS__)
#undef gb_gelu
#define gb_gelu(...) TAPPED(gb_gelu_at, __VA_ARGS__)
#undef gb_layer_norm
#define gb_layer_norm(...) TAPPED(gb_layer_norm_at, __VA_ARGS__)
#undef gb_linear
#define gb_linear(...) TAPPED(gb_linear_at, __VA_ARGS__)
#undef gb_max_pool2d
#define gb_max_pool2d(...) TAPPED(gb_max_pool2d_at, __VA_ARGS__)
#undef gb_mul
#define gb_mul(...) TAPPED(gb_mul_at, __VA_ARGS__)
#undef gb_relu
#define gb_relu(...) TAPPED(gb_relu_at, __VA_ARGS__)
#undef gb_reshape
#define gb_reshape(...) TAPPED(gb_reshape_at, __VA_ARGS__)
#undef gb_sigmoid
#define gb_sigmoid(...) TAPPED(gb_sigmoid_at, __VA_ARGS__)
#undef gb_slice
#define gb_slice(...) TAPPED(gb_slice_at, __VA_ARGS__)
#undef gb_tanh
#define gb_tanh(...) TAPPED(gb_tanh_at, __VA_ARGS__)
#undef gb_transpose
#define gb_transpose(...) TAPPED(gb_transpose_at, __VA_ARGS__)
#endif
