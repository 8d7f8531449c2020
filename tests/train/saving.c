#include "files.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static gb_params *set_of(gb_tensor *a, gb_tensor *b) {
  gb_params *set = gb_params_new("model");
  gb_params_add(set, "a", a);
  if (b != GB_NONE) gb_params_add_buffer(set, "b", b);
  return set;
}

static gb_status save(const char *path, gb_tensor *a, gb_tensor *b) {
  gb_params *set = set_of(a, b);
  gb_status status = gb_params_save(set, path);
  gb_params_free(set);
  return status;
}

static double saved_value(const char *path) {
  gb_params *set = gb_params_load(path);
  double value = gb_item(gb_params_get(set, "a"));
  gb_params_free(set);
  return value;
}

TEST(the_bytes_are_as_the_format_says) {
  gb_params *set = gb_params_new("model");
  gb_params_add_buffer(set, "m", gb_from_bool((bool[]){true}, GB_SHAPE(1)));
  gb_params_add(set, "w\"\n", gb_slice_step(FLOATS(1, 9, -2), 0, 0, 3, 2));
  gb_params_add_buffer(set, "n", gb_select(INTEGERS(5), 0, 0));
  assert_ok(gb_params_set_metadata(set, "é", "\\"));
  assert_ok(gb_params_save(set, PATH));
  gb_params_free(set);

  static const char expected[] =
      "\xc8\0\0\0\0\0\0\0{\"__metadata__\":{\"é\":\"\\\\\"},"
      "\"m\":{\"dtype\":\"BOOL\",\"shape\":[1],\"data_offsets\":[16,17]},"
      "\"w\\\"\\n\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[8,16]},"
      "\"n\":{\"dtype\":\"I64\",\"shape\":[],\"data_offsets\":[0,8]}}      "
      "\5\0\0\0\0\0\0\0\0\0\x80\x3f\0\0\0\xc0\1";
  char bytes[512];
  assert_int_equal(read_bytes(PATH, bytes, sizeof bytes), sizeof expected - 1);
  assert_memory_equal(bytes, expected, sizeof expected - 1);
}

TEST(an_empty_set_survives_a_file) {
  gb_params *set = gb_params_new("empty");
  assert_ok(gb_params_save(set, PATH));
  assert_ok(gb_params_load_into(set, PATH));
  gb_params_free(set);
}

TEST(permissions_and_links_are_kept) {
  struct stat status;
  mode_t mask = umask(022);
  assert_ok(save(PATH, FLOATS(1), GB_NONE));
  umask(mask);
  assert_true(stat(PATH, &status) == 0 && (status.st_mode & 0777) == 0644);
  assert_true(chmod(PATH, 0660) == 0 && symlink(PATH, "latest") == 0);
  assert_ok(save("latest", FLOATS(2), GB_NONE));
  assert_true(stat(PATH, &status) == 0 && (status.st_mode & 0777) == 0660);
  assert_true(saved_value(PATH) == 2);
  assert_int_equal(count_files(), 2);
}

TEST(a_bad_destination_is_named) {
  gb_tensor *x = FLOATS(1);
  assert_int_equal(mkfifo("pipe", 0600), 0);
  assert_fails(save("pipe", x, GB_NONE), GB_ERR_FILE, "not a regular file");
  assert_fails(save(".", x, GB_NONE), GB_ERR_FILE, "it is a folder");
  assert_fails(save("absent/w", x, GB_NONE), GB_ERR_FILE, "its folder does not exist");
  assert_fails(save("", x, GB_NONE), GB_ERR_ARGUMENT, "the path is empty");
  assert_int_equal(count_files(), 1);
}

TEST(what_could_not_be_loaded_is_not_saved) {
  enum { SIZE = 16 << 20 };
  char *text = calloc(SIZE + 1, 1);
  gb_params *set = gb_params_new("model");
  assert_ok(gb_params_set_metadata(set, "notes", memset(text, 'x', SIZE)));
  free(text);
  assert_fails(gb_params_save(set, PATH), GB_ERR_FORMAT, "limit of 16 MiB");
  assert_int_equal(count_files(), 0);
  gb_params_free(set);
}

/* A limit on file size stands in for a full disk, and its signal comes in the middle of a write. */
static gb_status save_past_limit(void (*on_signal)(int)) {
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, on_signal);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, limit.rlim_max});
  gb_status status = save(PATH, FLOATS(2), gb_zeros(GB_SHAPE(5000)));
  setrlimit(RLIMIT_FSIZE, &limit);
  return status;
}

static void die(int signal_number) { _exit(signal_number); }

TEST(a_full_disk_or_a_kill_leaves_the_old_file) {
  assert_ok(save(PATH, FLOATS(1), GB_NONE));
  assert_fails(save_past_limit(SIG_IGN), GB_ERR_FILE, "File too large");
  assert_int_equal(count_files(), 1);

  pid_t child = fork();
  if (child == 0) _exit(save_past_limit(die));
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(WEXITSTATUS(status), SIGXFSZ);
  assert_true(saved_value(PATH) == 1);
}

TEST(loading_into_a_set_is_a_tracked_write) {
  assert_ok(save(PATH, DOUBLES(3, 4), INTEGERS(9)));
  gb_params *set = set_of(FLOATS(1, 2), INTEGERS(0));
  gb_tensor *a = gb_params_get(set, "a"), *loss = gb_sum(gb_mul(a, a));
  assert_ok(gb_params_load_into(set, PATH));
  assert_values(a, 3, 4);
  assert_values(gb_params_get(set, "b"), 9);
  assert_fails(gb_backward(loss), GB_ERR_SAVED_VALUE_CHANGED, "by params_load_into()");

  assert_ok(save(PATH, DOUBLES(1e300, 4), INTEGERS(9)));
  assert_ok(gb_params_load_into(set, PATH));
  assert_fails(gb_backward(gb_sum(a)), GB_ERR_NON_FINITE, "born in params_load_into()");
  gb_params_free(set);
}

TEST(a_file_that_does_not_fit_changes_nothing) {
  gb_params *both = set_of(FLOATS(1), FLOATS(2)), *one = set_of(FLOATS(1), GB_NONE);
  assert_ok(save(PATH, FLOATS(5), FLOATS(6, 7)));
  assert_fails(gb_params_load_into(both, PATH), GB_ERR_SHAPE,
               "\"b\" is f32 [2] in \"" PATH "\", but f32 [1] here");
  assert_ok(save(PATH, FLOATS(5), INTEGERS(6)));
  assert_fails(gb_params_load_into(both, PATH), GB_ERR_DTYPE, "i64");
  assert_fails(gb_params_load_into(one, PATH), GB_ERR_NAME, "\"model\" has no \"b\"");
  assert_values(gb_params_get(one, "a"), 1);
  assert_ok(gb_params_load_into_with(one, PATH, (gb_load_options){.allow_extra = true}));
  assert_values(gb_params_get(one, "a"), 5);

  assert_ok(save(PATH, FLOATS(5), GB_NONE));
  assert_fails(gb_params_load_into(both, PATH), GB_ERR_NAME, "\"" PATH "\" has no \"b\"");
  assert_values(gb_params_get(both, "a"), 1);
  assert_ok(gb_params_load_into_with(both, PATH, (gb_load_options){.allow_missing = true}));
  assert_values(gb_params_get(both, "a"), 5);
  assert_values(gb_params_get(both, "b"), 2);
  gb_params_free(both);
  gb_params_free(one);
}

RUN_CASES(FILE_CASE(the_bytes_are_as_the_format_says), FILE_CASE(an_empty_set_survives_a_file),
          FILE_CASE(permissions_and_links_are_kept), FILE_CASE(a_bad_destination_is_named),
          FILE_CASE(what_could_not_be_loaded_is_not_saved),
          FILE_CASE(a_full_disk_or_a_kill_leaves_the_old_file),
          FILE_CASE(loading_into_a_set_is_a_tracked_write),
          FILE_CASE(a_file_that_does_not_fit_changes_nothing))
