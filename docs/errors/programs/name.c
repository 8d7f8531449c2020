#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_params *model = gb_params_new("model");
  gb_params_add(model, "head.weight", gb_randn(GB_SHAPE(10, 4)));
  gb_tensor *weight = gb_params_get(model, "head.weights");
  gb_params_free(model);
  return !weight;
}
