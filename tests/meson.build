cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

support_needs = [gradblame_dep, cmocka, dependency('jansson'), threads]
test_support = declare_dependency(
  link_with: static_library('test_support', 'support/support.c', dependencies: support_needs),
  include_directories: include_directories('support'),
  dependencies: support_needs)

subdir('docs')
subdir('engine')
subdir('ops')
subdir('train')
subdir('traceback')
subdir('project')
subdir('stress')
subdir('fuzz')
subdir('fit')
