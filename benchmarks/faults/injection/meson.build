tapped_workloads = static_library('tapped_workloads',
  '../../workloads/layers.c', '../../workloads/cnn.c', '../../workloads/lstm.c',
  '../../workloads/gpt.c',
  c_args: ['-DTAP_OPS', '-include', meson.current_source_dir() / 'tap.h'],
  dependencies: gradblame_dep)

fault_programs += executable('inject',
  'inject.c', 'trial.c', 'value_faults.c', 'graph_faults.c', 'callback_faults.c',
  include_directories: include_directories('../../workloads'),
  link_with: tapped_workloads,
  dependencies: [gradblame_dep, dependency('jansson')])
