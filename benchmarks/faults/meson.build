corpus = {
  'faulty': [
    'argmax_breaks_graph',
    'broadcast_n_vs_n1',
    'checkpoint_fresh_dropout_mask',
    'checkpoint_frozen_input',
    'custom_ignores_upstream_grad',
    'custom_wrong_count',
    'focal_fractional_power',
    'fully_masked_softmax_row',
    'gan_step_between_backwards',
    'hook_raises_on_absent_grad',
    'item_drops_loss_term',
    'label_out_of_range',
    'learning_rate_blowup',
    'log_of_softmax',
    'mean_over_zero_items',
    'nan_in_input_data',
    'once_differentiable_twice',
    'penalty_without_create_graph',
    'residual_iadd_after_relu',
    'rnn_hidden_not_detached',
    'running_loss_keeps_graph',
    'sqrt_zero_distance',
    'two_losses_shared_trunk',
    'uninitialised_bias',
    'untracked_write_to_saved',
    'where_unselected_overflow',
    'write_through_view',
  ],
  'correct': [
    'backward_nan_discarded_by_relu',
    'causal_minus_inf_mask',
    'frozen_layer_and_stop_gradient',
    'intended_pairwise_broadcast',
    'long_graph_used_twice',
    'loss_scale_overflow_skipped',
    'straight_through_estimator',
  ],
}

fault_programs = []
foreach folder, names : corpus
  foreach name : names
    fault_programs += executable(name, folder / name + '.c', dependencies: gradblame_dep)
  endforeach
endforeach

subdir('injection')

alias_target('faults', fault_programs)
