subdir('workloads')
subdir('faults')
subdir('speed')
subdir('capture')
