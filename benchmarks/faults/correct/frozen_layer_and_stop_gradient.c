/* A fixed layer and a detached teacher get no gradient, on purpose. */
#include "../program.h"

int main(void) {
  GB_SCOPE_GUARD;
  gb_tensor *frozen = RANDN(3, 3);
  gb_tensor *student = gb_param("student", RANDN(3, 2));
  gb_tensor *teacher = gb_param("teacher", RANDN(3, 2));
  gb_tensor *h = gb_tanh(gb_matmul(RANDN(5, 3), frozen));
  gb_tensor *goal = gb_detach(gb_matmul(h, teacher));
  gb_tensor *loss = gb_sum(SQUARE(gb_sub(gb_matmul(h, student), goal)));
  double logged = gb_item(loss);
  gb_backward(loss);
  if (!isfinite(logged) || gb_has_grad(teacher) || gb_has_grad(frozen)) return 1;

  gb_tensor *half = gb_matmul(gb_transpose(h, 0, 1), gb_sub(gb_matmul(h, student), goal));
  return !has_gradient(student, gb_mul(gb_scalar(2), half));
}
