fault_tests = ['Corpus', 'Injection', 'Command']
# A sanitized library cannot be linked by the plain command that builds the pages' programs.
if get_option('b_sanitize') == 'none'
  fault_tests += 'Pages'
endif

foreach name : fault_tests
  test('faults_' + name.to_lower(), find_program('python3'),
    args: ['-B', '-m', 'tests.faults.scores', name],
    workdir: meson.project_source_root(),
    env: {'BUILD': meson.project_build_root()},
    depends: fault_programs,
    timeout: 120)
endforeach
