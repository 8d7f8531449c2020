subdir('workloads')
subdir('faults')
subdir('speed')
