/* Scaling a slice in place changes the activation that it is a view of. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(3, 6));
  gb_tensor *raw = gb_relu(gb_matmul(RANDN(5, 3), w)); /* NODE */
  gb_tensor *widths = gb_slice(raw, 1, 0, 3);
  gb_tensor *slopes = gb_slice(raw, 1, 3, 6);
  gb_div_(widths, gb_scalar(4)); /* CULPRIT */
  gb_tensor *loss = gb_sum(gb_mul(gb_softmax(widths, 1), slopes));
  return gb_backward(loss) != GB_OK;
}
