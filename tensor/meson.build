sources += files(
  'blas.c',
  'counted.c',
  'handle.c',
  'iterate.c',
  'kernels.c',
  'lookup.c',
  'parallel.c',
  'pool.c',
  'print.c',
  'random.c',
  'reduce.c',
  'scope.c',
  'shape.c',
  'storage.c',
  'tensor.c',
  'values.c',
)

subdir('kernels')
