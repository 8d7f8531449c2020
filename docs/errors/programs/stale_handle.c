#include <gradblame.h>

static gb_tensor *layer(gb_tensor *x, gb_tensor *w) {
  GB_SCOPE_GUARD;
  return gb_tanh(gb_matmul(x, w));
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(3, 3)));
  gb_tensor *h = layer(gb_randn(GB_SHAPE(2, 3)), w);
  return gb_backward(gb_sum(h)) != GB_OK;
}
