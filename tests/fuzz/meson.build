if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzz_safetensors', 'safetensors.c',
    include_directories: public_headers,
    link_with: internals,
    link_args: '-fsanitize=fuzzer',
    dependencies: libraries)
endif
