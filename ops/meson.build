sources += files(
  'arithmetic.c',
  'create.c',
  'gradcheck.c',
  'index.c',
  'loss.c',
  'matmul.c',
  'memory.c',
  'read.c',
  'reduce.c',
  'shape.c',
  'softmax.c',
  'unary.c',
)
