table_args = [
  '-DREFERENCE_PATH="@0@"'.format(meson.current_source_dir() / 'reference.txt'),
  '-DHEADER_PATH="@0@"'.format(meson.project_source_root() / 'include' / 'gradblame.h'),
]
table = static_library('table',
  'differences.c', 'passes.c', 'reference.c', 'reports.c', 'run.c', 'samples.c', 'table.c',
  c_args: table_args,
  dependencies: test_support)

executable('write_requests', 'write_requests.c', link_with: table, dependencies: test_support)

foreach name, more_sources : {'table': [], 'numbers': [], 'graphs': ['graph_model.c']}
  test(name,
    executable('test_' + name, 'test_' + name + '.c', more_sources,
      c_args: table_args,
      link_with: table,
      dependencies: test_support),
    suite: 'ops',
    timeout: 300)
endforeach
