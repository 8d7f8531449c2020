# The libtorch programs are compiled by peers.py, outside the checkout.
harness = static_library('harness', 'harness.c')
executable('workload', 'workload.c', link_with: harness, dependencies: workloads_dep)
executable('ops', 'ops.c', link_with: harness, dependencies: gradblame_dep)
