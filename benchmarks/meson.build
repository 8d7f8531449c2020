subdir('workloads')
