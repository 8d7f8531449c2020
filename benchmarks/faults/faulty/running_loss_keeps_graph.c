/* Summing the loss tensors for a log keeps every step's graph alive. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *w = gb_param("w", RANDN(16, 16));
  gb_tensor *running = gb_retain(gb_zeros(gb_shape_of(NULL, 0)));
  gb_status status = GB_OK;
  for (int step = 0; step < 100 && status == GB_OK; step++) {
    GB_SCOPE_GUARD;
    gb_tensor *loss = gb_mean(SQUARE(gb_tanh(gb_matmul(RANDN(8, 16), w))));
    status = gb_backward(loss);
    gb_tensor *previous = running;
    running = gb_retain(gb_add(running, loss)); /* CULPRIT */
    gb_release(previous);
  }
  gb_release(running);
  return status != GB_OK;
}
