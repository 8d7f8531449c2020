/* Values of shape [N, 1] meet targets of shape [N], which gives an [N, N] matrix of errors. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(3, 2));
  gb_tensor *action = INTEGERS(GB_SHAPE(4, 1), 0, 1, 1, 0);
  gb_tensor *target = FLOATS(GB_SHAPE(4), 1, -1, 0.5F, 3);
  gb_tensor *q = gb_matmul(RANDN(4, 3), w);
  gb_tensor *chosen = gb_gather(q, 1, action); /* CULPRIT */
  gb_tensor *loss = gb_mean(SQUARE(gb_sub(target, chosen)));
  return gb_backward(loss) != GB_OK;
}
