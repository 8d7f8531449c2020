/* A run's file: a set, and under reserved names all else that the next step depends on. */
#include "tensor/random.h"
#include "train/optim.h"
#include "train/params_file.h"

#include <string.h>

#define VERSION "1"
#define VERSION_KEY RESERVED_PREFIX "run_version"
#define RANDOM_NAME RESERVED_PREFIX "random"
#define RANDOM_SHAPE GB_SHAPE(sizeof(RandomState) / sizeof(int64_t))
#define MAX_STEPS ((int64_t)1 << 62)

typedef struct {
  gb_params *params;
  gb_optim *const *optims;
  int count;
  gb_params *file;
} Run;

/* "gradblame.optim0.exp_avg.NAME", or with no slot "gradblame.optim0.steps". */
enum { KEY_SIZE = MAX_MEMBER_NAME_BYTES + 64 };
static const char *format_key(char *buffer, const Run *run, int optim, const char *field,
                              const OptimSlot *slot) {
  snprintf(buffer, KEY_SIZE, RESERVED_PREFIX "optim%d.%s%s%s", optim, field, slot ? "." : "",
           slot ? params_find_tensor(run->params, slot->param)->name : "");
  return buffer;
}
#define KEY(...) format_key((char[KEY_SIZE]){0}, __VA_ARGS__)

static bool check_run(const Run *run) {
  if (!check_params(run->params)) return false;
  if (run->count < 0 || (run->count && !run->optims))
    return FAIL(GB_ERR_ARGUMENT, "the optimisers are NULL, or their count is negative.");
  for (int k = 0; k < run->count; k++) {
    const gb_optim *optim = run->optims[k];
    if (!check_optim(optim)) return false;
    for (int i = 0; i < optim->count; i++) {
      const Tensor *param = optim->slots[i].param;
      if (params_find_tensor(run->params, param)) continue;
      blame_operand(REJECT(GB_ERR_NAME,
                           "optimiser %d trains \"%.200s\", which is not in \"%.200s\".", k,
                           leaf_of_node(param->node)->name, run->params->name),
                    param, "parameter");
      return false;
    }
  }
  return true;
}

/* Before its first step a parameter has no state to speak of. */
static int state_count(const gb_optim *optim, int64_t steps) {
  return steps ? optim->state_count : 0;
}

/* ---- Saving ---- */

static bool put(const Run *run, const char *name, gb_dtype dtype, gb_shape shape,
                const void *data) {
  Tensor *x = tensor_new(dtype, &shape);
  if (x) memcpy(x->data, data, x->storage->bytes);
  return params_insert(run->file, name, x);
}

static bool put_text(const Run *run, const char *key, const char *text) {
  return json_succeeded(json_object_set_new(run->file->metadata, key, json_string(text)));
}

static bool put_slot(const Run *run, int k, const OptimSlot *slot) {
  const gb_optim *optim = run->optims[k];
  for (int j = 0; j < state_count(optim, slot->steps); j++) {
    const char *name = KEY(run, k, optim->rule->state_names[j], slot);
    if (!is_finite(slot->state[j])) /* it would replace a good file with one that cannot load */
      return FAIL(GB_ERR_NON_FINITE, "\"%.200s\" holds NaN or Inf. Nothing was saved.", name);
    if (!params_insert(run->file, name, tensor_alias(slot->state[j]))) return false;
  }
  return put(run, KEY(run, k, "step", slot), GB_I64, SCALAR_SHAPE, &slot->steps);
}

static bool put_optim(const Run *run, int k) {
  const gb_optim *optim = run->optims[k];
  for (int i = 0; i < optim->count; i++)
    if (!put_slot(run, k, &optim->slots[i])) return false;
  return put_text(run, KEY(run, k, "rule", NULL), optim->rule->name) &&
         put(run, KEY(run, k, "steps", NULL), GB_I64, SCALAR_SHAPE, &optim->steps) &&
         put(run, KEY(run, k, "learning_rate", NULL), GB_F64, SCALAR_SHAPE, &optim->learning_rate);
}

static bool save(Run run, const char *path) {
  if (!check_run(&run) || !check_path(path)) return false;
  FREED_AT_EXIT gb_params *file = run.file = params_new(run.params->name);
  if (!file || !json_succeeded(json_object_update(file->metadata, run.params->metadata)))
    return false;
  FOR_MEMBERS (member, run.params)
    if (!params_insert(file, member->name, member->tensor)) return false;
  for (int k = 0; k < run.count; k++)
    if (!put_optim(&run, k)) return false;
  return put_text(&run, VERSION_KEY, VERSION) &&
         put(&run, RANDOM_NAME, GB_I64, RANDOM_SHAPE, random_state()) &&
         safetensors_write(file, path);
}
PUBLIC_STATUS(run_save,
              TAKES(gb_params *params, gb_optim *const *optims, int count, const char *path),
              save((Run){params, optims, count}, path))

/* ---- Loading ----
 * The functions that take `commit` run twice: first to check, and then, unable to fail, to write.
 */

static bool take(const Run *run, const char *name, gb_dtype dtype, gb_shape shape, void *data) {
  const Tensor *x = claim(run->file, name, dtype, &shape, false);
  if (x) memcpy(data, x->data, x->storage->bytes);
  return x;
}

static const char *text_of(const Run *run, const char *key) {
  return json_string_value(json_object_get(run->file->metadata, key));
}

static bool damaged(const Run *run, const char *name, const char *how) {
  return FAIL(GB_ERR_FORMAT, "in \"%.200s\", \"%.200s\" %s.", run->file->name, name, how);
}

static bool take_steps(const Run *run, const char *name, int64_t *steps) {
  if (!take(run, name, GB_I64, SCALAR_SHAPE, steps)) return false;
  return (*steps >= 0 && *steps < MAX_STEPS) || damaged(run, name, "is no count of steps");
}

static bool check_state(const Run *run, const char *name, Tensor *state, bool is_square) {
  if (!is_finite(state)) return damaged(run, name, "holds NaN or Inf");
  if (!is_square || state->numel == 0) return true;
  const Tensor *least = tensor_reduce(state, REDUCE_MIN, 0, state->shape.rank);
  return least && (element_value(least->dtype, least->data, 0) >= 0 ||
                   damaged(run, name, "is a mean of squares, but holds a negative number"));
}

static bool take_slot(const Run *run, int k, OptimSlot *slot, bool commit) {
  const gb_optim *optim = run->optims[k];
  OptimSlot loaded = {slot->param};
  if (!take_steps(run, KEY(run, k, "step", slot), &loaded.steps)) return false;
  for (int j = 0; j < state_count(optim, loaded.steps); j++) {
    const char *name = KEY(run, k, optim->rule->state_names[j], slot);
    Tensor *state = claim(run->file, name, slot->param->dtype, &slot->param->shape, false);
    if (!state || (!commit && !check_state(run, name, state, optim->rule->state_is_square[j])))
      return false;
    if (commit) loaded.state[j] = tensor_use(state);
  }
  if (!commit) return true;
  for (int j = 0; j < optim->state_count; j++) tensor_unuse(slot->state[j]);
  *slot = loaded;
  return true;
}

static bool take_optim(const Run *run, int k, bool commit) {
  gb_optim *optim = run->optims[k];
  const char *rule = text_of(run, KEY(run, k, "rule", NULL));
  if (!rule || strcmp(rule, optim->rule->name) != 0)
    return FAIL(GB_ERR_ARGUMENT, "optimiser %d is %s here, but %.40s in \"%.200s\".", k,
                optim->rule->name, rule ? rule : "missing", run->file->name);
  int64_t steps;
  double rate;
  const char *rate_name = KEY(run, k, "learning_rate", NULL);
  if (!take_steps(run, KEY(run, k, "steps", NULL), &steps) ||
      !take(run, rate_name, GB_F64, SCALAR_SHAPE, &rate))
    return false;
  if (!isfinite(rate) || rate < 0) return damaged(run, rate_name, "is negative or not finite");
  for (int i = 0; i < optim->count; i++)
    if (!take_slot(run, k, &optim->slots[i], commit)) return false;
  if (commit) optim->steps = steps, optim->learning_rate = rate;
  return true;
}

static bool take_state(const Run *run, bool commit) {
  for (int k = 0; k < run->count; k++)
    if (!take_optim(run, k, commit)) return false;
  RandomState random;
  if (!take(run, RANDOM_NAME, GB_I64, RANDOM_SHAPE, &random)) return false;
  if (random.position % RANDOM_BLOCK) return damaged(run, RANDOM_NAME, "is no random state");
  if (commit) *random_state() = random;
  return true;
}

static bool check_version(const Run *run) {
  const char *version = text_of(run, VERSION_KEY);
  if (version && strcmp(version, VERSION) == 0) return true;
  gb_error *error =
      version
          ? REJECT(GB_ERR_FORMAT, "\"%.200s\" is a run of format %.40s; this reads format %s.",
                   run->file->name, version, VERSION)
          : REJECT(GB_ERR_FORMAT, "\"%.200s\" was not written by gb_run_save().", run->file->name);
  error_set_hint(error, "gb_params_load_into() reads just the weights.");
  return false;
}

static bool check_all_claimed(const gb_params *file) {
  FOR_MEMBERS (member, file)
    if (!member->claimed)
      return FAIL(GB_ERR_ARGUMENT, "\"%.200s\" holds \"%.200s\", which no optimiser here has.",
                  file->name, member->name);
  return true;
}

/* By exchanging the two objects, which needs no memory. */
static void take_metadata(const Run *run) {
  json_t *metadata = run->file->metadata, *value;
  const char *key;
  void *next;
  json_object_foreach_safe (metadata, next, key, value)
    if (is_reserved(key)) json_object_del(metadata, key);
  run->file->metadata = run->params->metadata;
  run->params->metadata = metadata;
}

static bool load(Run run, const char *path) {
  FREED_AT_EXIT gb_params *file = run.file = check_run(&run) ? read_file(path, AS_STORED) : NULL;
  if (!file || !check_version(&run) || !prepare_values(run.params, file, (gb_load_options){0}) ||
      !take_state(&run, false) || !check_all_claimed(file))
    return false;
  commit_values(run.params, file);
  take_state(&run, true);
  take_metadata(&run);
  return true;
}
PUBLIC_STATUS(run_load,
              TAKES(gb_params *params, gb_optim *const *optims, int count, const char *path),
              load((Run){params, optims, count}, path))
