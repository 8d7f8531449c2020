#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *encoder = gb_param("encoder", gb_randn(GB_SHAPE(3, 4)));
  gb_tensor *head = gb_param("head", gb_randn(GB_SHAPE(4, 1)));
  gb_tensor *features = gb_tanh(gb_matmul(gb_randn(GB_SHAPE(8, 3)), encoder));
  features = gb_detach(features);
  gb_backward(gb_mean(gb_matmul(features, head)));
  return !gb_grad(encoder);
}
