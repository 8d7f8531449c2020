workloads_dep = declare_dependency(
  link_with: static_library('workloads',
    'layers.c', 'training.c', 'chain.c', 'tiny.c', 'pinn.c', 'mlp.c', 'lstm.c', 'cnn.c', 'gpt.c',
    dependencies: gradblame_dep),
  include_directories: include_directories('.'),
  dependencies: gradblame_dep)

if cmocka.found()
  test('workloads',
    executable('test_workloads', 'test_workloads.c', dependencies: [workloads_dep, test_support]),
    suite: 'benchmarks')
endif
