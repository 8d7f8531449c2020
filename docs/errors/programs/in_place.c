#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(3)));
  gb_backward(gb_sum(gb_mul(w, w)));
  return !gb_sub_(w, gb_mul(gb_grad(w), gb_scalar(0.1)));
}
