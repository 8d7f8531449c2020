/* A saved buffer is overwritten through an alias that has no history. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *k = gb_param("k", FLOATS(GB_SHAPE(3), 1, 2, 3));
  gb_tensor *field = FLOATS(GB_SHAPE(3), 0.1F, 0.2F, 0.3F);
  gb_tensor *energy = gb_sum(gb_mul(k, field));
  gb_copy_(gb_detach(field), FLOATS(GB_SHAPE(3), 7, 8, 9)); /* CULPRIT */
  return gb_backward(energy) != GB_OK;
}
