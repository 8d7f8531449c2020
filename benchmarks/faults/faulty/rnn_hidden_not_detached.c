/* The state that is carried into the next batch still points at the last batch's freed graph. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *wx = gb_param("wx", RANDN(2, 3));
  gb_tensor *wh = gb_param("wh", RANDN(3, 3));
  gb_tensor *state = gb_retain(gb_zeros(GB_SHAPE(1, 3)));
  gb_status status = GB_OK;
  for (int batch = 0; batch < 3 && status == GB_OK; batch++) {
    GB_SCOPE_GUARD;
    gb_tensor *h = state;
    for (int t = 0; t < 4; t++)
      h = gb_tanh(gb_add(gb_matmul(RANDN(1, 2), wx), gb_matmul(h, wh))); /* NODE */
    status = gb_backward(gb_mean(SQUARE(h)));
    gb_release(state);
    state = gb_retain(h); /* CULPRIT */
  }
  gb_release(state);
  return status != GB_OK;
}
