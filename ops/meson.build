sources += files(
  'arithmetic.c',
  'create.c',
  'index.c',
  'loss.c',
  'matmul.c',
  'read.c',
  'reduce.c',
  'shape.c',
  'softmax.c',
  'unary.c',
)
