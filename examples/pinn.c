/* A physics-informed network. It solves the heat equation u_t = DIFFUSIVITY u_xx on the unit
 * square, with u(x, 0) = sin(pi x) and u(0, t) = u(1, t) = 0, and sees no solution while it learns.
 * The loss holds second derivatives, so its gradient takes a third. */
#include <gradblame.h>
#include <math.h>

#define DIFFUSIVITY 0.1
#define LEARNING_RATE 1e-2

enum { LAYERS = 3, WIDTH = 32, POINTS = 128, STEPS = 2000 };

typedef struct {
  gb_tensor *weight[LAYERS], *bias[LAYERS];
} Network;

static Network new_network(gb_params *params) {
  Network net;
  for (int i = 0; i < LAYERS; i++) {
    int inputs = i == 0 ? 2 : WIDTH, outputs = i == LAYERS - 1 ? 1 : WIDTH;
    char name[24];
    snprintf(name, sizeof name, "%d.weight", i);
    gb_tensor *initial = gb_div(gb_randn(GB_SHAPE(outputs, inputs)), gb_scalar(sqrt(inputs)));
    net.weight[i] = gb_params_add(params, name, initial);
    snprintf(name, sizeof name, "%d.bias", i);
    net.bias[i] = gb_params_add(params, name, gb_zeros(GB_SHAPE(outputs)));
  }
  return net;
}

/* x, t and the result are [points, 1]. */
static gb_tensor *temperature(const Network *net, gb_tensor *x, gb_tensor *t) {
  gb_tensor *h = gb_sub(gb_cat(GB_LIST(x, t), 1), gb_scalar(0.5));
  for (int i = 0; i < LAYERS - 1; i++) h = gb_tanh(gb_linear(h, net->weight[i], net->bias[i]));
  return gb_linear(h, net->weight[LAYERS - 1], net->bias[LAYERS - 1]);
}

static gb_tensor *initial_temperature(gb_tensor *x) { return gb_sin(gb_mul(x, gb_scalar(M_PI))); }

/* Each u depends on its own point only, so the derivative of their sum holds the derivative of
 * each. */
static gb_tensor *partial(gb_tensor *u, gb_tensor *x) { return gb_derivative(gb_sum(u), x); }

static gb_tensor *physics_loss(const Network *net) {
  gb_shape column = GB_SHAPE(POINTS, 1);
  gb_tensor *x = gb_param("x", gb_rand(column)), *t = gb_param("t", gb_rand(column));
  gb_tensor *u = temperature(net, x, t);
  gb_tensor *u_xx = partial(partial(u, x), x);
  gb_tensor *equation = gb_mse_loss(partial(u, t), gb_mul(u_xx, gb_scalar(DIFFUSIVITY)));

  gb_tensor *zero = gb_zeros(column), *along = gb_rand(column);
  gb_tensor *start = gb_mse_loss(temperature(net, along, zero), initial_temperature(along));
  gb_tensor *either_end = gb_cast(gb_randint(2, column), GB_F32);
  gb_tensor *ends = gb_mse_loss(temperature(net, either_end, along), zero);
  return gb_add(equation, gb_add(start, ends));
}

/* Against the exact solution, sin(pi x) exp(-DIFFUSIVITY pi^2 t). */
static double relative_error(const Network *net) {
  GB_NO_GRAD_GUARD;
  gb_tensor *x = gb_rand(GB_SHAPE(4096, 1)), *t = gb_rand(GB_SHAPE(4096, 1));
  gb_tensor *decay = gb_exp(gb_mul(t, gb_scalar(-DIFFUSIVITY * M_PI * M_PI)));
  gb_tensor *exact = gb_mul(initial_temperature(x), decay);
  return gb_item(gb_div(gb_norm(gb_sub(temperature(net, x, t), exact)), gb_norm(exact)));
}

int main(void) {
  GB_SCOPE_GUARD;
  gb_params *params = gb_params_new("pinn");
  Network net = new_network(params);
  gb_optim *optim = gb_adamw(gb_params_list(params), LEARNING_RATE);

  int step = 1;
  for (; step <= STEPS; step++) {
    GB_SCOPE_GUARD;
    gb_tensor *loss = physics_loss(&net);
    gb_optim_zero_grad(optim);
    gb_optim_set_learning_rate(optim, LEARNING_RATE * (1 - (step - 1.0) / STEPS));
    if (gb_backward(loss) != GB_OK || gb_optim_step(optim) != GB_OK) break;
    if (step == 1 || step % 400 == 0)
      printf("step %4d  loss %.2e  error %.2f%%\n", step, gb_item(loss),
             100 * relative_error(&net));
  }
  gb_optim_free(optim);
  gb_params_free(params);
  return step > STEPS ? 0 : 1;
}
