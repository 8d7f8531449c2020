/* Times one op at a time, forward or backward, under the driver's commands. */
#include "about.h"
#include "harness.h"

#include <gradblame.h>
#include <stdlib.h>
#include <string.h>

#define RATE 1e-2
#define PATH "op.safetensors"

/* The case in hand. The shape, type and elements are those of the latest operand. */
static gb_tensor *a, *b, *c, *d, *leaves[MAX_OPERANDS], *result, *seed;
static int leaf_count;
static gb_shape shape;
static gb_dtype type;
static void *elements;
static gb_optim *optim;
static gb_params *set, *loaded_set;
static double norm_limit;

static void check(gb_status status) {
  if (status != GB_OK) exit(1);
}

static void give_gradient(void) { check(gb_backward_from(a, b, (gb_backward_options){0})); }

static gb_tensor *updated(gb_optim *optimiser) {
  if (!optim) give_gradient();
  optim = optimiser;
  check(gb_optim_step(optim));
  return a;
}

/* The limit keeps falling, so that every call has to scale. */
static gb_tensor *clipped(void) {
  if (norm_limit == 1) give_gradient();
  norm_limit *= 0.99999;
  gb_clip_grad_norm(GB_LIST(a), norm_limit);
  return gb_grad(a);
}

static gb_tensor *saved(void) {
  if (!set) {
    set = gb_params_new("set");
    gb_params_add(set, "a", a);
  }
  check(gb_params_save(set, PATH));
  return a;
}

static gb_tensor *loaded(void) {
  if (!set) saved();
  gb_params_free(loaded_set);
  loaded_set = gb_params_load(PATH);
  return gb_params_get(loaded_set, "a");
}

static gb_tensor *loaded_into(void) {
  if (!set) saved();
  check(gb_params_load_into(set, PATH));
  return gb_params_get(set, "a");
}

#define ROW(name, operands, call) \
  static gb_tensor *row_##name(void) { return call; }
#include "op_rows.h"
#undef ROW

static const struct {
  const char *name, *operands;
  gb_tensor *(*call)(void);
} rows[] = {
#define ROW(name, operands, call) {#name, #operands, row_##name},
#include "op_rows.h" /* NOLINT(readability-duplicate-include) */
};
enum { ROW_COUNT = sizeof rows / sizeof *rows };

static gb_tensor *(*call)(void);

static void list_rows(void) {
  for (int i = 0; i < ROW_COUNT; i++) printf("%s:%s ", rows[i].name, rows[i].operands);
}

static gb_tensor *random_tensor(double low, double high, uint32_t stream) {
  int64_t count = 1;
  for (int i = 0; i < shape.rank; i++) count *= shape.dim[i];
  elements = random_elements((Type)type, count, low, high, stream);
  if (type == GB_F32) return row_from_f32();
  if (type == GB_F64) return row_from_f64();
  return type == GB_I64 ? row_from_i64() : row_from_bool();
}

static gb_tensor *next_operand(int index) {
  Operand operand = read_operand();
  shape = gb_shape_of(operand.dim, operand.rank);
  type = (gb_dtype)operand.type;
  gb_tensor *x = random_tensor(operand.low, operand.high, index);
  if (operand.role != CONSTANT) x = leaves[leaf_count++] = gb_param("operand", x);
  if (operand.role == COPY_OF_LEAF) x = gb_clone(x);
  return operand.transposed ? gb_transpose(x, -2, -1) : x;
}

static void begin_case(void) {
  static gb_scope scope;
  if (call) gb_scope_close(scope);
  scope = gb_scope_open();
  gb_optim_free(optim);
  gb_params_free(set);
  gb_params_free(loaded_set);
  optim = NULL;
  set = loaded_set = NULL;
  seed = NULL;
  leaf_count = 0;
  norm_limit = 1;
}

/* prepare NAME COUNT OPERAND... runs the op once, and says whether it has a backward pass. */
static void prepare(void) {
  begin_case();
  const char *name = read_word();
  int row = 0;
  while (row < ROW_COUNT && strcmp(rows[row].name, name) != 0) row++;
  if (row == ROW_COUNT) quit("There is no row \"%s\".", name);
  call = rows[row].call;
  gb_tensor **operands[MAX_OPERANDS] = {&a, &b, &c, &d};
  int count = (int)read_number();
  for (int i = 0; i < count && i < MAX_OPERANDS; i++) *operands[i] = next_operand(i);
  result = call();
  check(gb_error_kind(gb_last_error()));
  printf("%d", gb_requires_grad(result));
}

static void forward(void) {
  GB_SCOPE_GUARD;
  if (!call()) exit(1);
}

static void backward(void) {
  for (int i = 0; i < leaf_count; i++) gb_zero_grad(leaves[i]);
  check(gb_backward_from(result, seed, (gb_backward_options){.retain_graph = true}));
}

/* From here on, "time" and "digest" are about the backward pass. */
static void turn_backward(void) {
  shape = gb_sizes(result);
  type = (gb_dtype)gb_dtype_of(result);
  seed = random_tensor(-1, 1, MAX_OPERANDS);
  backward();
}

static void time_pass(void) {
  printf("%.6g", median_seconds(seed ? backward : forward, read_number(), 3));
}

static gb_status digest_elements(const void *data, size_t count, void *user) {
  (void)user;
  print_digest(data, (int64_t)count);
  return GB_OK;
}

static void digest_tensor(gb_tensor *x) {
  check(gb_read_memory(gb_cast(x, GB_F64), digest_elements, NULL));
}

static void digest(void) {
  GB_SCOPE_GUARD;
  if (!seed) digest_tensor(result);
  for (int i = 0; seed && i < leaf_count; i++)
    digest_tensor(gb_has_grad(leaves[i]) ? gb_grad(leaves[i]) : gb_zeros(gb_sizes(leaves[i])));
}

int main(void) {
  const Command commands[] = {{"about", about},     {"rows", list_rows},
                              {"prepare", prepare}, {"backward", turn_backward},
                              {"time", time_pass},  {"digest", digest}};
  serve(commands, sizeof commands / sizeof *commands);
}
