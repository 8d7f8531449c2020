demo = executable('demo', 'demo.c', dependencies: gradblame_dep)

fashion_mnist = executable('fashion_mnist', 'fashion_mnist.c', 'idx.c',
  dependencies: [gradblame_dep, dependency('zlib', required: false, disabler: true)])

gpt = executable('gpt', 'gpt.c', 'text.c', dependencies: gradblame_dep)
pinn = executable('pinn', 'pinn.c', dependencies: gradblame_dep)

mpi = dependency('mpich', 'ompi-c', required: false, disabler: true)
data_parallel = executable('data_parallel', 'data_parallel.c', dependencies: [gradblame_dep, mpi])
