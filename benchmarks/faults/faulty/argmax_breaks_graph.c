/* The loss is computed from an argmax, so it has no graph at all. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(3, 8));
  gb_tensor *logits = gb_matmul(RANDN(5, 3), w);
  gb_tensor *cell = gb_argmax_dim(logits, 1, false); /* CULPRIT */
  gb_tensor *coord = gb_div(gb_cast(cell, GB_F32), gb_scalar(7));
  gb_tensor *loss = gb_mean(gb_abs(gb_sub(coord, gb_rand(GB_SHAPE(5)))));
  return gb_backward(loss) != GB_OK;
}
