#include <gradblame.h>

static gb_tensor *block(gb_list inputs, void *temperature) {
  gb_tensor *scaled = gb_div(inputs.items[0], gb_scalar(*(double *)temperature));
  return gb_softmax(scaled, 0);
}

int main(void) {
  GB_SCOPE_GUARD;
  double temperature = 1;
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(4)));
  gb_tensor *p = gb_checkpoint(block, GB_LIST(w), &temperature);
  temperature *= 0.9;
  return gb_backward(gb_max(p)) != GB_OK;
}
