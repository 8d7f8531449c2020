# MPI's own leaks would fail a sanitized run.
mpiexec = find_program('mpiexec', required: false)
if mpiexec.found() and get_option('b_sanitize') == 'none'
  test('data_parallel', find_program('python3'),
    args: files('data_parallel.py'),
    env: {'MPIEXEC': mpiexec.full_path(), 'EXAMPLE': data_parallel.full_path()},
    depends: data_parallel,
    timeout: 120)
endif
