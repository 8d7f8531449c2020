/* A user's program, valid as C and as C++, that overwrites a value which backward needs. */
#include <gradblame.h>

static gb_tensor *forward(gb_tensor *w) {
  gb_tensor *y = gb_exp(w);
  gb_add_(y, gb_scalar(1));
  return gb_sum(y);
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", gb_ones(GB_SHAPE(2, 3)));
  gb_optim *optim = gb_adamw_with(GB_LIST(w), 0.1, GB_ADAMW_DEFAULTS);
  gb_status status = gb_backward(forward(w));
  gb_optim_free(optim);
  return status == GB_ERR_SAVED_VALUE_CHANGED ? 0 : 1;
}
