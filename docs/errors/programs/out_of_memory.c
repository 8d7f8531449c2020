#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_set_memory_limit(64 << 20);
  gb_tensor *w = gb_param("w", gb_randn(GB_SHAPE(256, 256)));
  for (int batch = 0; batch < 1000; batch++) {
    gb_tensor *x = gb_randn(GB_SHAPE(64, 256));
    gb_tensor *h = gb_matmul(x, w);
    gb_tensor *wide = gb_cat(GB_LIST(h, h, h, h), 1);
    if (!gb_mean(wide)) return 1;
  }
}
