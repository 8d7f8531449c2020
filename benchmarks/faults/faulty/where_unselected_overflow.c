/* exp overflows in the branch that is not selected, so backward multiplies 0 by Inf. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", FLOATS(GB_SHAPE(3), 0.5F, 1, 30));
  gb_tensor *z = gb_mul(w, FLOATS(GB_SHAPE(3), 1, -2, 4));
  gb_tensor *curved = gb_log(gb_add(gb_scalar(1), gb_exp(z))); /* CULPRIT */
  gb_tensor *y = gb_where(gb_lt(z, gb_scalar(20)), curved, z);
  return gb_backward(gb_sum(y)) != GB_OK;
}
