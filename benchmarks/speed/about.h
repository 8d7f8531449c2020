#pragma once

#include <gradblame.h>

static inline void about(void) {
  printf("%s kernels, OpenBLAS kernel %s", gb_kernel_tier_name(), gb_blas_kernel_name());
}
