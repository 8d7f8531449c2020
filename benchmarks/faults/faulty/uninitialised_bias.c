/* A bias is made from memory that was never set. The library has no such constructor, but C has;
 * the NaN stands for what a debugging allocator leaves there. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  const float unset[] = {NAN, NAN, NAN};
  gb_tensor *w = gb_param("w", RANDN(4, 3));
  gb_tensor *b = gb_param("b", gb_from_f32(unset, GB_SHAPE(3))); /* CULPRIT */
  gb_tensor *x = RANDN(5, 4);
  gb_tensor *gate = gb_softmax(gb_add(gb_matmul(x, w), b), 1);
  gb_tensor *mixed = gb_sum_dim(gb_mul(gate, RANDN(5, 3)), 1, false);
  gb_tensor *loss = gb_mean(SQUARE(mixed)); /* NODE */
  return gb_backward(loss) != GB_OK;
}
