/* No triplet violates the margin, so the loss is 0 / 0, while relu keeps the gradients finite. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *scale = gb_param("scale", gb_ones(GB_SHAPE(1)));
  gb_tensor *near = gb_mul(scale, FLOATS(GB_SHAPE(3), 0.1F, 0.2F, 0.1F));
  gb_tensor *far = gb_mul(scale, FLOATS(GB_SHAPE(3), 2, 3, 2.5F));
  gb_tensor *hinge = gb_relu(gb_add(gb_sub(near, far), gb_scalar(0.2)));
  gb_tensor *count = gb_sum(gb_gt(hinge, gb_scalar(0))); /* CULPRIT */
  gb_tensor *loss = gb_div(gb_sum(hinge), count);
  return gb_backward(loss) != GB_OK;
}
