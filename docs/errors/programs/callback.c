#include <gradblame.h>

static gb_tensor *weigh(gb_tensor *grad, void *weights) { return gb_mul(grad, weights); }

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(3)));
  gb_tensor *weights = gb_ones(GB_SHAPE(4));
  gb_tensor *h = gb_tanh(w);
  gb_hook(h, weigh, weights);
  return gb_backward(gb_sum(h)) != GB_OK;
}
