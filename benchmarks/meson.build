subdir('workloads')
subdir('faults')
