tiers = {
  'baseline': ['-DVECTOR_BYTES=16'],
  'avx2': ['-DVECTOR_BYTES=32', '-mavx2', '-mfma'],
  'avx512': ['-DVECTOR_BYTES=64', '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma'],
}

# Line tables only: full debug information would double the time that these take to build.
kernel_objects = []
foreach tier, tier_args : tiers
  foreach element : ['f32', 'f64', 'i64', 'u8']
    table = 'kernels_@0@_@1@'.format(tier, element)
    kernel_objects += static_library(table, 'table.c',
      c_args: library_args + tier_args + ['-g1', '-fwrapv', '-DELEMENT_' + element, '-DTABLE=' + table],
      include_directories: all_headers,
      implicit_include_directories: false,
      gnu_symbol_visibility: 'hidden',
      build_by_default: false,
      pic: true).extract_all_objects(recursive: false)
  endforeach
endforeach
