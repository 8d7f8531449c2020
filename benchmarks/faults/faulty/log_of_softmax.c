/* Softmax underflows to 0 for the true class, and a separate log turns that into -Inf. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", FLOATS(GB_SHAPE(2, 2), 60, -60, 0.5F, 0.2F));
  gb_tensor *x = FLOATS(GB_SHAPE(2, 2), 1, 0, 0, 1);
  gb_tensor *label = INTEGERS(GB_SHAPE(2, 1), 1, 0);
  gb_tensor *logits = gb_matmul(x, w);
  gb_tensor *prob = gb_softmax(logits, 1); /* NODE */
  gb_tensor *logp = gb_log(prob);          /* CULPRIT */
  gb_tensor *loss = gb_neg(gb_mean(gb_gather(logp, 1, label)));
  return gb_backward(loss) != GB_OK;
}
