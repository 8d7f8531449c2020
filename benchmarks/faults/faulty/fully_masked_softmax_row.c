/* Two masks together block every key of one query. The loss never uses that row of NaN, but the
 * shared weights get it. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *x = RANDN(4, 3);
  gb_tensor *wq = gb_param("wq", RANDN(3, 3));
  gb_tensor *wv = gb_param("wv", RANDN(3, 3));
  gb_tensor *pos = gb_arange(0, 4, 1);
  gb_tensor *age = gb_sub(gb_unsqueeze(pos, 1), pos);
  gb_tensor *outside_window = gb_logical_or(gb_lt(age, gb_scalar(0)), gb_gt(age, gb_scalar(1)));
  gb_tensor *is_pad = gb_ge(pos, gb_scalar(2));
  gb_tensor *blocked = gb_logical_or(outside_window, is_pad); /* CULPRIT */
  gb_tensor *products = gb_matmul(gb_matmul(x, wq), gb_transpose(x, 0, 1));
  gb_tensor *scores = gb_masked_fill(products, blocked, -INFINITY);
  gb_tensor *attn = gb_softmax(scores, -1);
  gb_tensor *out = gb_matmul(attn, gb_matmul(x, wv)); /* NODE */
  return gb_backward(gb_mean(SQUARE(gb_slice(out, 0, 0, 2)))) != GB_OK;
}
