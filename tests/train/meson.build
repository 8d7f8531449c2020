fixtures = '-DFIXTURES="@0@/"'.format(meson.current_source_dir() / 'fixtures')
foreach name : ['optimisers', 'sets', 'reading', 'saving', 'runs']
  program = executable('test_' + name, name + '.c', 'files.c',
    c_args: fixtures,
    dependencies: test_support)
  test(name, program, suite: 'train')
endforeach
