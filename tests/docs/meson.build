# A sanitized library cannot be linked by the plain commands that the manual shows.
if get_option('b_sanitize') == 'none'
  test('manual', find_program('python3'),
    args: ['-B', '-m', 'tests.docs.manual'],
    workdir: meson.project_source_root(),
    env: {'BUILD': meson.project_build_root()},
    depends: [shared, static],
    timeout: 120)
endif
