project('gradblame', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'optimization=3', 'debug=true'])

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('gradblame needs x86-64 Linux with glibc 2.35 or later.')
endif

cc = meson.get_compiler('c')
cc.has_header('uthash.h', required: true)
maths = cc.find_library('m')
threads = dependency('threads')
libraries = [
  dependency('openblas'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('jansson'),
  cc.find_library('mvec'),
  maths,
  threads,
]

# Structs are filled in part, by design, and the rest is zero.
add_project_arguments('-D_GNU_SOURCE', '-Wno-missing-field-initializers', language: 'c')

public_headers = include_directories('include')
all_headers = [public_headers, include_directories('.')]
library_args = [
  '-ffp-contract=fast', # FMA. Never -ffast-math, which would delete the tests for NaN.
  '-fno-math-errno',
  '-fno-plt', # libmvec is called once for each vector
  '-fno-lto', # the static library is made from finished machine code, below
]

# gcc would clear small structs with `rep stos`, which takes longer to start than a small op.
library_args += cc.get_supported_arguments('-mstringop-strategy=libcall')

# A subproject takes its parent's options, and a parent's -O0 is not meant for these kernels.
if meson.is_subproject()
  library_args += '-O3'
endif

sources = []
subdir('callstack')
subdir('tensor')
subdir('autograd')
subdir('ops')
subdir('train')

# Tests that reach inside link this; both installed libraries are made from it.
internals = static_library('gradblame_internals', sources,
  objects: kernel_objects,
  include_directories: all_headers,
  c_args: library_args,
  dependencies: libraries,
  gnu_symbol_visibility: 'hidden',
  pic: true)

# nodelete: worker threads and thread-exit handlers outlive a dlclose().
shared = shared_library('gradblame',
  link_whole: internals,
  dependencies: libraries,
  link_args: ['-Wl,-z,nodelete'],
  version: meson.project_version(),
  install: true)

# An archive would let hidden symbols clash with the user's, so its one member has them made local.
merged = custom_target('gradblame_merged.o',
  input: internals,
  output: 'gradblame_merged.o',
  command: [find_program('ld'), '-r', '--whole-archive', '@INPUT@', '-o', '@OUTPUT@'])
sealed = custom_target('gradblame_sealed.o',
  input: merged,
  output: 'gradblame_sealed.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'])
static = static_library('gradblame', sealed, pic: true, install: true)

# Without this a function that ends in a call has no frame left to show.
user_args = ['-fno-optimize-sibling-calls']

install_headers('include/gradblame.h', 'include/gradblame_host.h', 'include/gradblame_sites.h')
import('pkgconfig').generate(shared,
  description: 'An autograd engine whose errors name the line of forward code to fix',
  extra_cflags: user_args,
  libraries: [maths],
  libraries_private: libraries)

gradblame_dep = declare_dependency(
  link_with: shared,
  include_directories: public_headers,
  compile_args: user_args,
  dependencies: maths)
meson.override_dependency('gradblame', gradblame_dep)

if not meson.is_subproject()
  subdir('examples')
  subdir('tests')
  subdir('benchmarks')
  if cmocka.found()
    subdir('tests/faults') # after the programs that it scores
  endif
endif
