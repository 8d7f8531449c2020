shared_sources = files('stress.c', 'model.c')
stress = static_library('stress', shared_sources, dependencies: test_support)

foreach name : ['threads', 'fork', 'long_runs', 'misuse', 'huge_sizes', 'random_calls',
                'hostile_text', 'large_products']
  test(name,
    executable('test_' + name, name + '.c', link_with: stress, dependencies: test_support),
    suite: 'stress',
    timeout: 120)
endforeach

wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'aligned_alloc', 'strdup', 'open_memstream',
                'fdopen', 'pool_take_from_system']
  wrapped += '-Wl,--wrap=' + name
endforeach
test('allocations',
  executable('test_allocations', 'allocations.c',
    include_directories: all_headers,
    objects: stress.extract_all_objects(recursive: false),
    link_with: internals,
    link_args: wrapped,
    dependencies: [libraries, cmocka, test_support.partial_dependency(includes: true)]),
  env: {'OPENBLAS_NUM_THREADS': '1'},
  suite: 'stress',
  timeout: 300)
