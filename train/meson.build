sources += files(
  'adamw.c',
  'optim.c',
  'sgd.c',
)
