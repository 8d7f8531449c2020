/* Seeded sequences of calls, right and wrong, which callbacks continue from the inside. Nothing may
 * crash or leak, a failure must leave an error, and a failed pass must change no gradient.
 * `test_random_calls FIRST LAST` runs other seeds. */
#include "stress.h"

#include <stdlib.h>

enum { HANDLES = 10, SCOPES = 3, CALLS = 200, MAX_DEPTH = 3, ELEMENTS = 4 };

static struct {
  unsigned seed;
  gb_tensor *handles[HANDLES];
  gb_tensor *retained[HANDLES];
  gb_tensor *watched; /* a parameter that lasts */
  gb_scope scopes[SCOPES];
  gb_optim *optim;
  gb_params *set;
  uint64_t hook;
  int depth, callbacks_run, users_alive;
} world;

static FILE *sink;
static int first_seed = 1, last_seed = 400, passes_succeeded, passes_failed;

static int below(int count) { return rand_r(&world.seed) % count; }
#define ONE_OF(array) (array)[below(sizeof(array) / sizeof((array)[0]))]

static gb_tensor *any(void) {
  int kind = below(60);
  return kind == 0 ? NULL : kind == 1 ? GB_NONE : kind < 12 ? world.watched : ONE_OF(world.handles);
}

static int any_dim(void) { return below(4) - 2; }
static gb_shape any_shape(void) {
  return below(4) ? GB_SHAPE(2, 2) : gb_shape_of((int64_t[]){below(3), below(3), 2}, below(4));
}

static double any_number(void) {
  static const double numbers[] = {0, 1, 1, -1, 0.5, 0.5, 2, 1e30, INFINITY, NAN};
  return ONE_OF(numbers);
}

static void act(void);

static void meddle(void) {
  world.callbacks_run++;
  if (world.depth == MAX_DEPTH) return;
  world.depth++;
  for (int i = below(4); i > 0; i--) act();
  world.depth--;
}

static gb_tensor *hook(gb_tensor *grad, void *user) {
  (void)user;
  ONE_OF(world.handles) = grad;
  meddle();
  return below(8) ? grad : any();
}

static gb_tensor *block(gb_list inputs, void *meddles) {
  gb_tensor *y = gb_tanh(gb_mul(inputs.items[0], inputs.items[1]));
  if (!meddles) return y;
  ONE_OF(world.handles) = y;
  meddle();
  return below(8) ? y : any();
}

static gb_tensor *forward(gb_context *context, gb_list inputs) {
  gb_tensor *y = block(inputs, context);
  gb_save(context, below(2) ? y : any());
  return y;
}

static gb_status backward(gb_context *context, gb_tensor *grad, gb_tensor **input_grads) {
  meddle();
  gb_tensor *saved = gb_saved(context, !below(8));
  input_grads[below(2)] = below(8) ? gb_mul(grad, saved) : any();
  return below(8) ? GB_OK : gb_fail("no");
}

static void free_user(void *user) {
  (void)user;
  world.users_alive--;
}

static gb_status write_zeros(void *data, size_t count, void *user) {
  (void)user;
  meddle();
  memset(data, 0, count);
  return below(8) ? GB_OK : GB_ERR_CALLBACK;
}

static void handler(const gb_error *error, void *user) {
  (void)user;
  world.callbacks_run++;
  REQUIRE(*gb_error_message(error));
  if (!below(16)) REQUIRE(is_json(gb_error_json(error)) && gb_error_dot(error));
  if (!below(4)) gb_backward(gb_sum(any()));
}

static gb_tensor *(*const unary[])(gb_tensor *) = {
    gb_neg, gb_exp,  gb_log, gb_sqrt, gb_tanh,   gb_relu,  gb_relu_, gb_gelu,   gb_isnan,
    gb_sum, gb_mean, gb_var, gb_max,  gb_argmax, gb_clone, gb_grad,  gb_detach, gb_logsumexp};
static gb_tensor *(*const binary[])(gb_tensor *, gb_tensor *) = {
    gb_add,  gb_mul,  gb_div,   gb_pow,    gb_maximum,  gb_lt,        gb_add_,
    gb_mul_, gb_div_, gb_copy_, gb_matmul, gb_mse_loss, gb_embedding, gb_cross_entropy};
static gb_tensor *(*const along[])(gb_tensor *, int) = {gb_softmax, gb_log_softmax, gb_cumsum,
                                                        gb_squeeze, gb_unsqueeze};

static gb_tensor *any_op(void) {
  gb_tensor *a = any(), *b = any(), *c = any();
  int dim = any_dim();
  switch (below(28)) {
  case 0:
    return gb_full(any_shape(), any_number());
  case 1:
    return gb_randint(2, any_shape());
  case 2:
    return gb_scalar(any_number());
  case 3:
    return gb_param("p", a);
  case 4:
    return ONE_OF(along)(a, dim);
  case 5:
    return gb_transpose(a, 0, dim);
  case 6:
    return gb_slice(a, dim, 0, below(3));
  case 7:
    return below(2) ? gb_reshape(a, any_shape()) : gb_expand(a, any_shape());
  case 8:
    return gb_cast(a, (gb_dtype)below(5));
  case 9:
    return gb_cat(GB_LIST(a, b), dim);
  case 10:
    return gb_where(gb_gt(a, b), b, c);
  case 11:
    return gb_scatter_add(a, dim, b, c);
  case 12:
    return gb_linear(a, b, c);
  case 13:
    return gb_layer_norm(a, b, c, any_number());
  case 14:
    return gb_attention(a, b, c, (gb_attention_options){below(2)});
  case 15:
    return gb_fill_(a, any_number());
  case 16:
    return gb_derivative(gb_sum(a), b);
  case 17:
    return gb_checkpoint(block, GB_LIST(a, b), below(2) ? &world : NULL);
  case 18:
    world.users_alive++;
    return gb_apply(&(gb_function){"f", forward, backward, free_user, below(2)}, GB_LIST(a, b), 0);
  default:
    return below(2) ? ONE_OF(unary)(a) : ONE_OF(binary)(a, b);
  }
}

static void read_watched_gradient(double *values) {
  if (gb_has_grad(world.watched)) gb_read_f64(gb_grad(world.watched), values, ELEMENTS);
}

static void run_pass(void) {
  double before[ELEMENTS] = {0}, after[ELEMENTS] = {0};
  gb_tensor *loss = gb_sum(any());
  int callbacks_before = world.callbacks_run;
  if (world.depth == 0) gb_set_error_handler(NULL, NULL);
  read_watched_gradient(before);
  gb_status status = gb_backward_with(loss, (gb_backward_options){below(2)});
  REQUIRE(status == GB_OK || status == last_kind());
  read_watched_gradient(after);
  if (status != GB_OK && world.callbacks_run == callbacks_before)
    REQUIRE(memcmp((char *)before, (char *)after, sizeof after) == 0);
  ++*(status == GB_OK ? &passes_succeeded : &passes_failed);
  if (world.depth == 0) gb_set_error_handler(handler, NULL);
}

static void swap_retained(gb_tensor *x) {
  gb_tensor **place = &ONE_OF(world.retained), *old = *place;
  *place = NULL;
  gb_release(old);
  *place = gb_retain(x);
}

/* Making one may fail, and the handler then uses or replaces the current one. */
static void replace_optimiser(gb_tensor *x) {
  gb_optim *made = (below(2) ? gb_sgd : gb_adamw)(GB_LIST(x, world.watched), any_number());
  gb_optim_free(world.optim);
  world.optim = made;
}

static void manage(void) {
  gb_tensor *x = any();
  switch (below(22)) {
  case 0:
    ONE_OF(world.scopes) = gb_scope_open();
    break;
  case 1:
    gb_scope_close_keeping(ONE_OF(world.scopes), x);
    break;
  case 2:
    gb_drop(x);
    break;
  case 3:
    swap_retained(x);
    break;
  case 4:
    gb_set_grad_enabled(below(8));
    break;
  case 5:
    gb_zero_grad(x);
    break;
  case 6:
    gb_freeze(x, !below(4));
    break;
  case 7:
    gb_unhook(x, world.hook);
    break;
  case 8:
    replace_optimiser(x);
    break;
  case 9:
    gb_optim_step(world.optim);
    break;
  case 10:
    gb_clip_grad_norm(gb_params_list(world.set), any_number());
    break;
  case 11:
    gb_params_add(world.set, (char[]){(char)('a' + below(4)), 0}, x);
    break;
  case 12:
    gb_params_free(world.set), world.set = gb_params_new("set");
    break;
  case 13:
    gb_write_memory(x, write_zeros, NULL);
    break;
  case 14:
    below(8) ? gb_fprint(sink, x) : (void)gb_write_graph(sink, x);
    break;
  case 15:
    below(16) ? gb_clear_error() : (void)gb_memory_report(sink);
    break;
  case 16:
    gb_set_call_stack_level(below(2) ? 3 : below(5));
    break;
  case 17:
    gb_set_check_nan_inf(below(4));
    break;
  case 18:
    below(8) ? gb_fail("context") : gb_gradcheck(block, GB_LIST(x, x), NULL);
    break;
  default:
    world.hook = gb_hook(x, hook, NULL);
  }
}

static void act(void) {
  int kind = below(10);
  if (kind < 6) {
    gb_tensor *result = any_op();
    REQUIRE(result ? gb_rank(result) >= 0 : last_kind() != GB_OK);
    if (result && gb_numel(result) <= 64) ONE_OF(world.handles) = result;
  } else if (kind == 6) {
    run_pass();
  } else {
    manage();
  }
}

static void run_sequence(void *unused) {
  (void)unused;
  gb_seed(world.seed);
  gb_set_error_handler(handler, NULL);
  gb_tensor *watched = world.watched = gb_retain(gb_param("watched", gb_rand(GB_SHAPE(2, 2))));
  for (int i = 0; i < HANDLES; i++) world.handles[i] = gb_mul(watched, gb_rand(GB_SHAPE(2, 2)));
  for (int i = 0; i < CALLS; i++) act();
  for (int i = 0; i < HANDLES; i++) gb_release(world.retained[i]);
  gb_optim_free(world.optim);
  gb_params_free(world.set);
  gb_release(watched);
}

TEST(no_sequence_of_calls_does_harm) {
  sink = fopen("/dev/null", "w");
  gb_set_on_error(GB_ON_ERROR_SILENT);
  for (int seed = first_seed; seed <= last_seed; seed++) {
    memset(&world, 0, sizeof world);
    world.seed = (unsigned)seed;
    print_message("seed %d\r", seed);
    in_clean_thread(run_sequence, NULL);
    assert_int_equal(world.users_alive, 0);
  }
  fclose(sink);
  print_message("%d passes succeeded and %d failed\n", passes_succeeded, passes_failed);
  assert_true(passes_succeeded > 0 && passes_failed > 0);
}

int main(int argc, char **argv) {
  if (argc == 3)
    first_seed = (int)strtol(argv[1], NULL, 10), last_seed = (int)strtol(argv[2], NULL, 10);
  const struct CMUnitTest cases[] = {CASE(no_sequence_of_calls_does_harm)};
  return cmocka_run_group_tests(cases, NULL, NULL);
}
