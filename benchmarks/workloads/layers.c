#include "workloads.h"

#include <math.h>

gb_tensor *uniform(gb_shape shape, double low, double high) {
  return gb_add(gb_mul(gb_rand(shape), gb_scalar(high - low)), gb_scalar(low));
}

static gb_tensor *add_part(gb_params *params, const char *layer, const char *part, gb_tensor *x) {
  char name[128];
  snprintf(name, sizeof name, "%s.%s", layer, part);
  return gb_params_add(params, name, x);
}

Layer new_layer(gb_params *params, const char *name, gb_shape shape) {
  double fan_in = 1;
  for (int i = 1; i < shape.rank; i++) fan_in *= (double)shape.dim[i];
  double bound = 1 / sqrt(fan_in);
  gb_tensor *weight = add_part(params, name, "weight", uniform(shape, -bound, bound));
  gb_tensor *bias = add_part(params, name, "bias", uniform(GB_SHAPE(shape.dim[0]), -bound, bound));
  return (Layer){weight, bias};
}

Layer new_norm(gb_params *params, const char *name, int64_t width) {
  gb_tensor *weight = add_part(params, name, "weight", gb_ones(GB_SHAPE(width)));
  gb_tensor *bias = add_part(params, name, "bias", gb_zeros(GB_SHAPE(width)));
  return (Layer){weight, bias};
}

gb_tensor *random_rows(Sizes sizes) { return gb_randn(GB_SHAPE(sizes.batch, sizes.inputs)); }

gb_tensor *random_values(Sizes sizes) { return gb_randn(GB_SHAPE(sizes.batch, sizes.outputs)); }

gb_tensor *random_labels(Sizes sizes) { return gb_randint(sizes.outputs, GB_SHAPE(sizes.batch)); }

void build_perceptron(void *model, gb_params *params) {
  Perceptron *net = model;
  Sizes sizes = net->sizes;
  net->first = new_layer(params, "first", GB_SHAPE(sizes.width, sizes.inputs));
  net->second = new_layer(params, "second", GB_SHAPE(sizes.width2, sizes.width));
  net->head = new_layer(params, "head", GB_SHAPE(sizes.outputs, sizes.width2));
}
