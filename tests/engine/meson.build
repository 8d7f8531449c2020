foreach name : ['lifetime', 'errors', 'backward', 'in_place', 'callbacks', 'products', 'blame', 'printing']
  test(name, executable('test_' + name, name + '.c', dependencies: test_support), suite: 'engine')
endforeach

test('environment', find_program('environment.sh'),
  args: executable('failing_program', 'failing_program.c', dependencies: gradblame_dep),
  suite: 'engine')
