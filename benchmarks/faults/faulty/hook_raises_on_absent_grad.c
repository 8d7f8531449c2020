/* A hook on an unused part of a tensor would fail if it were handed no gradient. */
#include "../program.h"

/* PREVENTED: a hook runs only when its tensor has a gradient */

typedef struct {
  int count;
  double values[2];
} Norms;

static gb_tensor *record(gb_tensor *grad, void *user) {
  Norms *norms = user;
  norms->values[norms->count++] = gb_item(gb_norm(grad)); /* CULPRIT */
  return grad;
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(2, 3));
  Norms norms = {0};
  gb_tensor *both = gb_tanh(w);
  gb_tensor *first = gb_select(both, 0, 0), *second = gb_select(both, 0, 1); /* NODE */
  gb_hook(first, record, &norms);
  gb_hook(second, record, &norms);
  gb_backward(gb_sum(first));

  gb_tensor *slope = gb_sub(gb_scalar(1), SQUARE(both));
  return norms.count != 1 || !has_gradient(w, gb_mul(slope, FLOATS(GB_SHAPE(2, 1), 1, 0)));
}
