/* A saturated sigmoid makes the base of a power below 1 exactly 0, where its slope is infinite. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", FLOATS(GB_SHAPE(2), 0.3F, 25));
  gb_tensor *p = gb_sigmoid(gb_mul(w, FLOATS(GB_SHAPE(2), 1, 2)));
  gb_tensor *focus = gb_pow(gb_sub(gb_scalar(1), p), gb_scalar(0.5)); /* CULPRIT */
  gb_tensor *loss = gb_neg(gb_mean(gb_mul(focus, gb_log(gb_add(p, gb_scalar(1e-8))))));
  return gb_backward(loss) != GB_OK;
}
