/* [N, 1] meets [N] to compare every pair, on purpose. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *a = gb_param("a", RANDN(4, 1));
  gb_tensor *b = RANDN(4);
  gb_backward(gb_mean(SQUARE(gb_sub(a, b))));
  return !has_gradient(a, gb_div(gb_sub(a, gb_mean(b)), gb_scalar(2)));
}
