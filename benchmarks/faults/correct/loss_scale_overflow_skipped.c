/* Dynamic loss scaling expects overflow, so it silences reports and reads the status. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_set_on_error(GB_ON_ERROR_SILENT);
  gb_tensor *x = RANDN(6, 3), *y = gb_mul(gb_scalar(20), RANDN(6, 1));
  gb_tensor *w = gb_param("w", RANDN(3, 1));
  double scale = 0x1p126;
  int skipped = 0;
  while (scale >= 1) {
    GB_SCOPE_GUARD;
    gb_zero_grad(w);
    gb_tensor *scaled = gb_mul(gb_sum(SQUARE(gb_sub(gb_matmul(x, w), y))), gb_scalar(scale));
    if (gb_backward(scaled) == GB_OK) break;
    scale /= 16;
    skipped++;
  }
  gb_div_(gb_grad(w), gb_scalar(scale));

  gb_tensor *half = gb_matmul(gb_transpose(x, 0, 1), gb_sub(gb_matmul(x, w), y));
  return skipped == 0 || !has_gradient(w, gb_mul(gb_scalar(2), half));
}
