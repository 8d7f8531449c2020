#include <gradblame.h>

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *logits = gb_randn(GB_SHAPE(2, 3));
  gb_tensor *labels = gb_from_f32((float[]){2, 0}, GB_SHAPE(2));
  return !gb_cross_entropy(logits, labels);
}
