sources += files(
  'adamw.c',
  'atomic_file.c',
  'gradients.c',
  'nearest.c',
  'optim.c',
  'params.c',
  'params_file.c',
  'run_file.c',
  'safetensors_read.c',
  'safetensors_types.c',
  'safetensors_write.c',
  'sgd.c',
)
