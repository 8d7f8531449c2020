/* The bodies of gradblame.h's macros. Include that header, not this one. */
#ifndef GRADBLAME_SITES_H
#define GRADBLAME_SITES_H

/* GB_HERE is the address of a local, which also keeps the compiler from turning
 * `return gb_op(x);` into a jump that would lose the caller's frame. */
#ifdef __cplusplus
extern "C++" {
#include <initializer_list>

inline const gb_site *gb_site_address(const gb_site &site) { return &site; }
inline gb_list gb_list_from(std::initializer_list<gb_tensor *> items) {
  return gb_list_of(items.begin(), items.size());
}
template <typename... Sizes> gb_shape gb_shape_from(Sizes... sizes) {
  return gb_shape{sizeof...(sizes), {static_cast<int64_t>(sizes)...}};
}
}
#define GB_VALUE(type, ...) (type{__VA_ARGS__})
#define GB_HERE gb_site_address(gb_site{__FILE__, __builtin_FUNCTION(), __LINE__})
#define GB_SHAPE(...) gb_shape_from(__VA_ARGS__)
#define GB_LIST(...) gb_list_from({__VA_ARGS__})
#else
#define GB_VALUE(type, ...) ((type){__VA_ARGS__})
#define GB_HERE (&(gb_site){__FILE__, __func__, __LINE__})
#define GB_SHAPE(...) \
  ((gb_shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define GB_LIST(...)                                                     \
  ((gb_list){sizeof((gb_tensor *[]){__VA_ARGS__}) / sizeof(gb_tensor *), \
             (gb_tensor *[]){__VA_ARGS__}})
#endif

#define GB_JOIN_NOW(a, b) a##b
#define GB_JOIN(a, b) GB_JOIN_NOW(a, b)
#define GB_GUARD(type, end, value) \
  __attribute__((cleanup(end), unused)) type GB_JOIN(gb_guard_, __COUNTER__) = value

/* These guards keep their own line, which reports give for the call that ends them. */
#define GB_GUARD_HERE(type, value) GB_GUARD(type, type##_end, GB_VALUE(type, value, *GB_HERE))

typedef struct {
  gb_scope scope;
  gb_site site;
} gb_scope_guard;

typedef struct {
  bool was_enabled;
  gb_site site;
} gb_no_grad_guard;

static inline void gb_scope_guard_end(const gb_scope_guard *guard) {
  gb_scope_close_at(&guard->site, guard->scope);
}
static inline void gb_no_grad_guard_end(const gb_no_grad_guard *guard) {
  gb_set_grad_enabled_at(&guard->site, guard->was_enabled);
}

/* One line for each GB_API declaration. */
#define gb_abs(...) gb_abs_at(GB_HERE, __VA_ARGS__)
#define gb_acos(...) gb_acos_at(GB_HERE, __VA_ARGS__)
#define gb_adamw(...) gb_adamw_at(GB_HERE, __VA_ARGS__)
#define gb_adamw_with(...) gb_adamw_with_at(GB_HERE, __VA_ARGS__)
#define gb_add(...) gb_add_at(GB_HERE, __VA_ARGS__)
#define gb_add_(...) gb_add__at(GB_HERE, __VA_ARGS__)
#define gb_apply(...) gb_apply_at(GB_HERE, __VA_ARGS__)
#define gb_arange(...) gb_arange_at(GB_HERE, __VA_ARGS__)
#define gb_argmax(...) gb_argmax_at(GB_HERE, __VA_ARGS__)
#define gb_argmax_dim(...) gb_argmax_dim_at(GB_HERE, __VA_ARGS__)
#define gb_attention(...) gb_attention_at(GB_HERE, __VA_ARGS__)
#define gb_attention_masked(...) gb_attention_masked_at(GB_HERE, __VA_ARGS__)
#define gb_avg_pool2d(...) gb_avg_pool2d_at(GB_HERE, __VA_ARGS__)
#define gb_backward(...) gb_backward_at(GB_HERE, __VA_ARGS__)
#define gb_backward_from(...) gb_backward_from_at(GB_HERE, __VA_ARGS__)
#define gb_backward_with(...) gb_backward_with_at(GB_HERE, __VA_ARGS__)
#define gb_binary_cross_entropy_with_logits(...) \
  gb_binary_cross_entropy_with_logits_at(GB_HERE, __VA_ARGS__)
#define gb_cast(...) gb_cast_at(GB_HERE, __VA_ARGS__)
#define gb_cat(...) gb_cat_at(GB_HERE, __VA_ARGS__)
#define gb_checkpoint(...) gb_checkpoint_at(GB_HERE, __VA_ARGS__)
#define gb_clamp(...) gb_clamp_at(GB_HERE, __VA_ARGS__)
#define gb_clip_grad_norm(...) gb_clip_grad_norm_at(GB_HERE, __VA_ARGS__)
#define gb_clone(...) gb_clone_at(GB_HERE, __VA_ARGS__)
#define gb_conv2d(...) gb_conv2d_at(GB_HERE, __VA_ARGS__)
#define gb_copy_(...) gb_copy__at(GB_HERE, __VA_ARGS__)
#define gb_cos(...) gb_cos_at(GB_HERE, __VA_ARGS__)
#define gb_cross_entropy(...) gb_cross_entropy_at(GB_HERE, __VA_ARGS__)
#define gb_cross_entropy_with(...) gb_cross_entropy_with_at(GB_HERE, __VA_ARGS__)
#define gb_cumsum(...) gb_cumsum_at(GB_HERE, __VA_ARGS__)
#define gb_derivative(...) gb_derivative_at(GB_HERE, __VA_ARGS__)
#define gb_derivatives(...) gb_derivatives_at(GB_HERE, __VA_ARGS__)
#define gb_detach(...) gb_detach_at(GB_HERE, __VA_ARGS__)
#define gb_div(...) gb_div_at(GB_HERE, __VA_ARGS__)
#define gb_div_(...) gb_div__at(GB_HERE, __VA_ARGS__)
#define gb_drop(...) gb_drop_at(GB_HERE, __VA_ARGS__)
#define gb_dropout(...) gb_dropout_at(GB_HERE, __VA_ARGS__)
#define gb_dtype_of(...) gb_dtype_of_at(GB_HERE, __VA_ARGS__)
#define gb_embedding(...) gb_embedding_at(GB_HERE, __VA_ARGS__)
#define gb_eq(...) gb_eq_at(GB_HERE, __VA_ARGS__)
#define gb_exp(...) gb_exp_at(GB_HERE, __VA_ARGS__)
#define gb_expand(...) gb_expand_at(GB_HERE, __VA_ARGS__)
#define gb_fail(...) gb_fail_at(GB_HERE, __VA_ARGS__)
#define gb_fill_(...) gb_fill__at(GB_HERE, __VA_ARGS__)
#define gb_floor_divide(...) gb_floor_divide_at(GB_HERE, __VA_ARGS__)
#define gb_fprint(...) gb_fprint_at(GB_HERE, __VA_ARGS__)
#define gb_freeze(...) gb_freeze_at(GB_HERE, __VA_ARGS__)
#define gb_from_bool(...) gb_from_bool_at(GB_HERE, __VA_ARGS__)
#define gb_from_f32(...) gb_from_f32_at(GB_HERE, __VA_ARGS__)
#define gb_from_f64(...) gb_from_f64_at(GB_HERE, __VA_ARGS__)
#define gb_from_i64(...) gb_from_i64_at(GB_HERE, __VA_ARGS__)
#define gb_full(...) gb_full_at(GB_HERE, __VA_ARGS__)
#define gb_gather(...) gb_gather_at(GB_HERE, __VA_ARGS__)
#define gb_ge(...) gb_ge_at(GB_HERE, __VA_ARGS__)
#define gb_gelu(...) gb_gelu_at(GB_HERE, __VA_ARGS__)
#define gb_gelu_tanh(...) gb_gelu_tanh_at(GB_HERE, __VA_ARGS__)
#define gb_grad(...) gb_grad_at(GB_HERE, __VA_ARGS__)
#define gb_gradcheck(...) gb_gradcheck_at(GB_HERE, __VA_ARGS__)
#define gb_gt(...) gb_gt_at(GB_HERE, __VA_ARGS__)
#define gb_has_grad(...) gb_has_grad_at(GB_HERE, __VA_ARGS__)
#define gb_hook(...) gb_hook_at(GB_HERE, __VA_ARGS__)
#define gb_index_select(...) gb_index_select_at(GB_HERE, __VA_ARGS__)
#define gb_isfinite(...) gb_isfinite_at(GB_HERE, __VA_ARGS__)
#define gb_isnan(...) gb_isnan_at(GB_HERE, __VA_ARGS__)
#define gb_item(...) gb_item_at(GB_HERE, __VA_ARGS__)
#define gb_layer_norm(...) gb_layer_norm_at(GB_HERE, __VA_ARGS__)
#define gb_le(...) gb_le_at(GB_HERE, __VA_ARGS__)
#define gb_leaky_relu(...) gb_leaky_relu_at(GB_HERE, __VA_ARGS__)
#define gb_linear(...) gb_linear_at(GB_HERE, __VA_ARGS__)
#define gb_log(...) gb_log_at(GB_HERE, __VA_ARGS__)
#define gb_log1p(...) gb_log1p_at(GB_HERE, __VA_ARGS__)
#define gb_log_softmax(...) gb_log_softmax_at(GB_HERE, __VA_ARGS__)
#define gb_logical_and(...) gb_logical_and_at(GB_HERE, __VA_ARGS__)
#define gb_logical_not(...) gb_logical_not_at(GB_HERE, __VA_ARGS__)
#define gb_logical_or(...) gb_logical_or_at(GB_HERE, __VA_ARGS__)
#define gb_logsumexp(...) gb_logsumexp_at(GB_HERE, __VA_ARGS__)
#define gb_logsumexp_dim(...) gb_logsumexp_dim_at(GB_HERE, __VA_ARGS__)
#define gb_lt(...) gb_lt_at(GB_HERE, __VA_ARGS__)
#define gb_masked_fill(...) gb_masked_fill_at(GB_HERE, __VA_ARGS__)
#define gb_matmul(...) gb_matmul_at(GB_HERE, __VA_ARGS__)
#define gb_max(...) gb_max_at(GB_HERE, __VA_ARGS__)
#define gb_max_dim(...) gb_max_dim_at(GB_HERE, __VA_ARGS__)
#define gb_max_pool2d(...) gb_max_pool2d_at(GB_HERE, __VA_ARGS__)
#define gb_maximum(...) gb_maximum_at(GB_HERE, __VA_ARGS__)
#define gb_mean(...) gb_mean_at(GB_HERE, __VA_ARGS__)
#define gb_mean_dim(...) gb_mean_dim_at(GB_HERE, __VA_ARGS__)
#define gb_memory_report(...) gb_memory_report_at(GB_HERE, __VA_ARGS__)
#define gb_min(...) gb_min_at(GB_HERE, __VA_ARGS__)
#define gb_min_dim(...) gb_min_dim_at(GB_HERE, __VA_ARGS__)
#define gb_minimum(...) gb_minimum_at(GB_HERE, __VA_ARGS__)
#define gb_mse_loss(...) gb_mse_loss_at(GB_HERE, __VA_ARGS__)
#define gb_mul(...) gb_mul_at(GB_HERE, __VA_ARGS__)
#define gb_mul_(...) gb_mul__at(GB_HERE, __VA_ARGS__)
#define gb_nan_to_num(...) gb_nan_to_num_at(GB_HERE, __VA_ARGS__)
#define gb_ne(...) gb_ne_at(GB_HERE, __VA_ARGS__)
#define gb_neg(...) gb_neg_at(GB_HERE, __VA_ARGS__)
#define gb_norm(...) gb_norm_at(GB_HERE, __VA_ARGS__)
#define gb_norm_dim(...) gb_norm_dim_at(GB_HERE, __VA_ARGS__)
#define gb_numel(...) gb_numel_at(GB_HERE, __VA_ARGS__)
#define gb_ones(...) gb_ones_at(GB_HERE, __VA_ARGS__)
#define gb_optim_learning_rate(...) gb_optim_learning_rate_at(GB_HERE, __VA_ARGS__)
#define gb_optim_set_learning_rate(...) gb_optim_set_learning_rate_at(GB_HERE, __VA_ARGS__)
#define gb_optim_step(...) gb_optim_step_at(GB_HERE, __VA_ARGS__)
#define gb_optim_steps(...) gb_optim_steps_at(GB_HERE, __VA_ARGS__)
#define gb_optim_zero_grad(...) gb_optim_zero_grad_at(GB_HERE, __VA_ARGS__)
#define gb_param(...) gb_param_at(GB_HERE, __VA_ARGS__)
#define gb_params_add(...) gb_params_add_at(GB_HERE, __VA_ARGS__)
#define gb_params_add_buffer(...) gb_params_add_buffer_at(GB_HERE, __VA_ARGS__)
#define gb_params_count(...) gb_params_count_at(GB_HERE, __VA_ARGS__)
#define gb_params_get(...) gb_params_get_at(GB_HERE, __VA_ARGS__)
#define gb_params_has(...) gb_params_has_at(GB_HERE, __VA_ARGS__)
#define gb_params_list(...) gb_params_list_at(GB_HERE, __VA_ARGS__)
#define gb_params_load(...) gb_params_load_at(GB_HERE, __VA_ARGS__)
#define gb_params_load_into(...) gb_params_load_into_at(GB_HERE, __VA_ARGS__)
#define gb_params_load_into_with(...) gb_params_load_into_with_at(GB_HERE, __VA_ARGS__)
#define gb_params_metadata(...) gb_params_metadata_at(GB_HERE, __VA_ARGS__)
#define gb_params_name(...) gb_params_name_at(GB_HERE, __VA_ARGS__)
#define gb_params_new(...) gb_params_new_at(GB_HERE, __VA_ARGS__)
#define gb_params_save(...) gb_params_save_at(GB_HERE, __VA_ARGS__)
#define gb_params_set_metadata(...) gb_params_set_metadata_at(GB_HERE, __VA_ARGS__)
#define gb_permute(...) gb_permute_at(GB_HERE, __VA_ARGS__)
#define gb_pow(...) gb_pow_at(GB_HERE, __VA_ARGS__)
#define gb_print(...) gb_print_at(GB_HERE, __VA_ARGS__)
#define gb_rand(...) gb_rand_at(GB_HERE, __VA_ARGS__)
#define gb_randint(...) gb_randint_at(GB_HERE, __VA_ARGS__)
#define gb_randn(...) gb_randn_at(GB_HERE, __VA_ARGS__)
#define gb_rank(...) gb_rank_at(GB_HERE, __VA_ARGS__)
#define gb_read_f32(...) gb_read_f32_at(GB_HERE, __VA_ARGS__)
#define gb_read_f64(...) gb_read_f64_at(GB_HERE, __VA_ARGS__)
#define gb_read_i64(...) gb_read_i64_at(GB_HERE, __VA_ARGS__)
#define gb_read_memory(...) gb_read_memory_at(GB_HERE, __VA_ARGS__)
#define gb_release(...) gb_release_at(GB_HERE, __VA_ARGS__)
#define gb_relu(...) gb_relu_at(GB_HERE, __VA_ARGS__)
#define gb_relu_(...) gb_relu__at(GB_HERE, __VA_ARGS__)
#define gb_remainder(...) gb_remainder_at(GB_HERE, __VA_ARGS__)
#define gb_requires_grad(...) gb_requires_grad_at(GB_HERE, __VA_ARGS__)
#define gb_reshape(...) gb_reshape_at(GB_HERE, __VA_ARGS__)
#define gb_retain(...) gb_retain_at(GB_HERE, __VA_ARGS__)
#define gb_rms_norm(...) gb_rms_norm_at(GB_HERE, __VA_ARGS__)
#define gb_rsqrt(...) gb_rsqrt_at(GB_HERE, __VA_ARGS__)
#define gb_run_load(...) gb_run_load_at(GB_HERE, __VA_ARGS__)
#define gb_run_save(...) gb_run_save_at(GB_HERE, __VA_ARGS__)
#define gb_save(...) gb_save_at(GB_HERE, __VA_ARGS__)
#define gb_saved(...) gb_saved_at(GB_HERE, __VA_ARGS__)
#define gb_scalar(...) gb_scalar_at(GB_HERE, __VA_ARGS__)
#define gb_scatter_add(...) gb_scatter_add_at(GB_HERE, __VA_ARGS__)
#define gb_scope_close(...) gb_scope_close_at(GB_HERE, __VA_ARGS__)
#define gb_scope_close_keeping(...) gb_scope_close_keeping_at(GB_HERE, __VA_ARGS__)
#define gb_select(...) gb_select_at(GB_HERE, __VA_ARGS__)
#define gb_set_call_stack_level(...) gb_set_call_stack_level_at(GB_HERE, __VA_ARGS__)
#define gb_set_check_nan_inf(...) gb_set_check_nan_inf_at(GB_HERE, __VA_ARGS__)
#define gb_set_grad_enabled(...) gb_set_grad_enabled_at(GB_HERE, __VA_ARGS__)
#define gb_set_kernel_tier(...) gb_set_kernel_tier_at(GB_HERE, __VA_ARGS__)
#define gb_set_on_error(...) gb_set_on_error_at(GB_HERE, __VA_ARGS__)
#define gb_set_report_path(...) gb_set_report_path_at(GB_HERE, __VA_ARGS__)
#define gb_set_threads(...) gb_set_threads_at(GB_HERE, __VA_ARGS__)
#define gb_set_verbose(...) gb_set_verbose_at(GB_HERE, __VA_ARGS__)
#define gb_sgd(...) gb_sgd_at(GB_HERE, __VA_ARGS__)
#define gb_sgd_with(...) gb_sgd_with_at(GB_HERE, __VA_ARGS__)
#define gb_sigmoid(...) gb_sigmoid_at(GB_HERE, __VA_ARGS__)
#define gb_silu(...) gb_silu_at(GB_HERE, __VA_ARGS__)
#define gb_sin(...) gb_sin_at(GB_HERE, __VA_ARGS__)
#define gb_size(...) gb_size_at(GB_HERE, __VA_ARGS__)
#define gb_sizes(...) gb_sizes_at(GB_HERE, __VA_ARGS__)
#define gb_slice(...) gb_slice_at(GB_HERE, __VA_ARGS__)
#define gb_slice_step(...) gb_slice_step_at(GB_HERE, __VA_ARGS__)
#define gb_softmax(...) gb_softmax_at(GB_HERE, __VA_ARGS__)
#define gb_softplus(...) gb_softplus_at(GB_HERE, __VA_ARGS__)
#define gb_sqrt(...) gb_sqrt_at(GB_HERE, __VA_ARGS__)
#define gb_squeeze(...) gb_squeeze_at(GB_HERE, __VA_ARGS__)
#define gb_stack(...) gb_stack_at(GB_HERE, __VA_ARGS__)
#define gb_sub(...) gb_sub_at(GB_HERE, __VA_ARGS__)
#define gb_sub_(...) gb_sub__at(GB_HERE, __VA_ARGS__)
#define gb_sum(...) gb_sum_at(GB_HERE, __VA_ARGS__)
#define gb_sum_dim(...) gb_sum_dim_at(GB_HERE, __VA_ARGS__)
#define gb_tanh(...) gb_tanh_at(GB_HERE, __VA_ARGS__)
#define gb_transpose(...) gb_transpose_at(GB_HERE, __VA_ARGS__)
#define gb_tril(...) gb_tril_at(GB_HERE, __VA_ARGS__)
#define gb_unhook(...) gb_unhook_at(GB_HERE, __VA_ARGS__)
#define gb_unsqueeze(...) gb_unsqueeze_at(GB_HERE, __VA_ARGS__)
#define gb_var(...) gb_var_at(GB_HERE, __VA_ARGS__)
#define gb_var_dim(...) gb_var_dim_at(GB_HERE, __VA_ARGS__)
#define gb_where(...) gb_where_at(GB_HERE, __VA_ARGS__)
#define gb_write_graph(...) gb_write_graph_at(GB_HERE, __VA_ARGS__)
#define gb_write_memory(...) gb_write_memory_at(GB_HERE, __VA_ARGS__)
#define gb_zero_grad(...) gb_zero_grad_at(GB_HERE, __VA_ARGS__)
#define gb_zeros(...) gb_zeros_at(GB_HERE, __VA_ARGS__)

#endif
