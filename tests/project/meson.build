python = find_program('python3')
in_this_build = {'BUILD': meson.project_build_root()}

test('examples', python, args: files('examples.py'), env: in_this_build, timeout: 120,
  depends: [demo, fashion_mnist, gpt, pinn])

# A sanitized library cannot be linked by the plain commands that this tests.
if get_option('b_sanitize') == 'none'
  test('installed', python, args: files('installed.py'), env: in_this_build, timeout: 120,
    depends: [shared, static])
endif
