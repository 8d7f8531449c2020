/* What environment.sh runs. It exits with 0 if its backward pass failed. */
#include <gradblame.h>

int main(void) {
  gb_tensor *w = gb_param("w", gb_zeros(GB_SHAPE(2)));
  gb_status status = gb_backward(gb_sum(gb_sqrt(w)));
  printf("kernels: %s\n", gb_kernel_tier_name());
  return status == GB_OK;
}
