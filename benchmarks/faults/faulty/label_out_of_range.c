/* A mask of 0 and 255 is used as the labels of two classes. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *pixels = FLOATS(GB_SHAPE(4), 0, 255, 255, 0);
  gb_tensor *label = gb_cast(pixels, GB_I64); /* CULPRIT */
  gb_tensor *w = gb_param("w", RANDN(3, 2));
  gb_tensor *logits = gb_matmul(RANDN(4, 3), w);
  gb_tensor *loss = gb_cross_entropy(logits, label); /* NODE */
  return gb_backward(loss) != GB_OK;
}
