# This one compares the cache with the unwinder, so it links the library's insides.
foreach level : ['0', '2']
  test('cache_O' + level,
    executable('test_cache_O' + level, 'cache.c', '../support/support.c',
      include_directories: [all_headers, include_directories('../support')],
      link_with: internals,
      dependencies: [libraries, cmocka],
      override_options: ['optimization=' + level]),
    suite: 'traceback')
endforeach

foreach name : ['causes', 'hosts']
  test(name, executable('test_' + name, name + '.c', dependencies: test_support), suite: 'traceback')
endforeach

# These link plain programs, replace malloc() or crash, which a sanitized library does not allow.
if get_option('b_sanitize') == 'none'
  test('no_memory', executable('test_no_memory', 'no_memory.c', dependencies: test_support),
    suite: 'traceback')
  test('programs', find_program('python3'), args: files('programs.py'), timeout: 180,
    env: {'BUILD': meson.project_build_root()}, depends: [shared, static], suite: 'traceback')
endif
