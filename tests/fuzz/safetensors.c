/* A libFuzzer target for the three ways to load a file. It runs in the folder of its corpus. */
#include <gradblame.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : violated(#condition))
enum { LENGTH_BYTES = 8 };

static int file;
static char path[32];
static gb_params *model;
static gb_optim *optim;

static void violated(const char *condition) {
  fprintf(stderr, "not true: %s\n%s", condition, gb_error_text(gb_last_error()));
  abort();
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc, (void)argv;
  gb_set_on_error(GB_ON_ERROR_SILENT);
  gb_set_threads(1);
  file = memfd_create("input", 0);
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);

  model = gb_params_new("model");
  gb_tensor *w = gb_params_add(model, "w", gb_ones(GB_SHAPE(2, 2)));
  gb_params_add_buffer(model, "n", gb_arange(0, 2, 1));
  gb_params_set_metadata(model, "epoch", "1");
  optim = gb_adamw(gb_params_list(model), 0.1);
  REQUIRE(gb_backward(gb_sum(w)) == GB_OK && gb_optim_step(optim) == GB_OK);
  REQUIRE(gb_run_save(model, &optim, 1, "run.safetensors") == GB_OK);
  REQUIRE(gb_params_save(model, "weights.safetensors") == GB_OK);
  return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Three times in four, makes the header's length follow a change of size, or few edits would get as
 * far as the JSON. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  size_t new_size = LLVMFuzzerMutate(data, size, max_size);
  if (seed % 4 == 0 || size < LENGTH_BYTES || new_size < LENGTH_BYTES) return new_size;
  uint64_t length;
  memcpy(&length, data, LENGTH_BYTES);
  length += new_size - size;
  memcpy(data, &length, LENGTH_BYTES);
  return new_size;
}

static void check_refusal(void) {
  const gb_error *error = gb_last_error();
  gb_status kind = gb_error_kind(error);
  REQUIRE(kind == GB_ERR_FORMAT || kind == GB_ERR_NAME || kind == GB_ERR_SHAPE ||
          kind == GB_ERR_DTYPE || kind == GB_ERR_ARGUMENT);
  json_t *report = json_loads(gb_error_json(error), 0, NULL);
  REQUIRE(report && !strchr(gb_error_text(error), '\033'));
  json_decref(report);
  gb_clear_error();
}

static void load_as_new_set(size_t size) {
  gb_params *set = gb_params_load(path);
  if (!set) {
    check_refusal();
    return;
  }
  int64_t elements = 0;
  for (int64_t i = 0; i < gb_params_count(set); i++) {
    gb_tensor *x = gb_params_get(set, gb_params_name(set, i));
    REQUIRE(gb_sum(x));
    elements += gb_numel(x);
  }
  REQUIRE(elements < (int64_t)size);
  gb_params_free(set);
}

static void load_into_model(bool as_run) {
  float before[4], after[4];
  gb_tensor *w = gb_params_get(model, "w");
  int64_t steps = gb_optim_steps(optim);
  gb_read_f32(w, before, 4);
  if ((as_run ? gb_run_load(model, &optim, 1, path) : gb_params_load_into(model, path)) == GB_OK)
    return;
  check_refusal();
  gb_read_f32(w, after, 4);
  REQUIRE(memcmp((char *)before, (char *)after, sizeof after) == 0);
  REQUIRE(gb_optim_steps(optim) == steps);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  GB_SCOPE_GUARD;
  REQUIRE(pwrite(file, data, size, 0) == (ssize_t)size && ftruncate(file, (off_t)size) == 0);
  load_as_new_set(size);
  load_into_model(false);
  load_into_model(true);
  return 0;
}
