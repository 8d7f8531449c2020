/* One missing reading is loaded as NaN and flows through the whole network. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  const float rows[] = {0.1F, 0.7F, 0.4F, NAN, 0.9F, 0.3F};
  gb_tensor *x = gb_from_f32(rows, GB_SHAPE(3, 2)); /* CULPRIT */
  gb_tensor *y = FLOATS(GB_SHAPE(3, 1), 1, 0, 1);
  gb_tensor *w1 = gb_param("w1", RANDN(2, 4));
  gb_tensor *w2 = gb_param("w2", RANDN(4, 1));
  gb_tensor *h = gb_tanh(gb_matmul(x, w1));
  gb_tensor *pred = gb_matmul(h, w2);
  gb_tensor *loss = gb_mean(SQUARE(gb_sub(pred, y))); /* NODE */
  return gb_backward(loss) != GB_OK;
}
