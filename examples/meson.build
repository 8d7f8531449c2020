demo = executable('demo', 'demo.c', dependencies: gradblame_dep)

fashion_mnist = executable('fashion_mnist', 'fashion_mnist.c', 'idx.c',
  dependencies: [gradblame_dep, dependency('zlib', required: false, disabler: true)])
