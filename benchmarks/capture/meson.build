# Only this program links libunwind: in the library it would take over a C++ host's exceptions.
executable('capture', 'capture.c',
  include_directories: all_headers,
  link_with: internals,
  dependencies: [libraries, dependency('libunwind', required: false, disabler: true)],
  link_args: ['-Wl,--no-as-needed', '-lgcc_s'],
  build_by_default: false)

executable('report_time', 'report_time.c', '../../examples/text.c', dependencies: gradblame_dep)
