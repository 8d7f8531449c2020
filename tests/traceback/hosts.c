/* Labels, host frames and registered source. */
#include "report.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(labels_tell_apart_the_layers_that_one_line_made) {
  gb_tensor *x = gb_param("x", FLOATS(5));
  for (int i = 0; i < 3; i++) {
    GB_LABEL_GUARD("block %d", i);
    GB_LABEL_GUARD("root\033");
    x = gb_sqrt(gb_sub(x, gb_scalar(1)));
  }
  gb_backward(x);
  assert_shows("    Label: block 2 / root\\x1b\n  [GradNode < SqrtGradNode");
  assert_int_equal(times_in_report("Label:"), 1);
  assert_in_json("\"label\": \"block 2 / root\\u001B\"");
}

TEST(a_label_past_the_limit_or_a_spare_pop_is_an_error) {
  assert_ok(gb_label_push("%1023d", 1));
  assert_int_equal(gb_label_push("more"), GB_ERR_ARGUMENT);
  assert_shows("limit of 1023 bytes");
  assert_ok(gb_label_pop());
  assert_int_equal(gb_label_pop(), GB_ERR_LIFETIME);
}

static struct {
  size_t depth;
  int line, asked;
} script;

static size_t script_frames(gb_site *frames, size_t capacity, void *file) {
  script.asked++;
  for (size_t i = 0; i < script.depth && i < capacity; i++)
    frames[i] = i ? (gb_site){"outer.toy", "run", 9} : (gb_site){file, "layer", script.line};
  return script.depth;
}

static void use_script(const char *file, size_t depth, bool keep_c_callers) {
  script.depth = depth;
  script.line = 2;
  assert_ok(gb_set_host(&(gb_host){script_frames, (void *)file, keep_c_callers}));
}

TEST(host_frames_replace_the_c_frames_at_level_3_only) {
  use_script("model.toy", 2, false);
  for (script.line = 1; script.line < 3; script.line++) {
    gb_backward(gb_sqrt(zero_param()));
    assert_shows(FORWARD_HEADING "\n    File \"outer.toy\", line 9, in run\n"
                                 "    File \"model.toy\", line %d, in layer\n  [GradNode",
                 script.line);
    assert_int_equal(site_line(0), script.line);
    assert_report_lacks("hosts.c");
  }
  use_script("model.toy", 1000, false);
  gb_zeros(GB_SHAPE(-1));
  assert_shows(
      "not recorded]\n    File \"outer.toy\", line 9, in run\n    [the frame above repeats");
  use_script("model.toy", 0, false);
  gb_zeros(GB_SHAPE(-1));
  assert_shows("hosts.c");

  gb_set_call_stack_level(2);
  script.asked = 0;
  gb_backward(gb_sqrt(zero_param()));
  assert_int_equal(script.asked, 0);
  assert_int_equal(gb_set_host(&(gb_host){0}), GB_ERR_ARGUMENT);
}

TEST(c_callers_can_stay_below_the_host) {
  int line;
  use_script("model.toy", 1, true);
  AT(line, gb_zeros(GB_SHAPE(-1)));
  assert_shows("line 2, in layer\n    File \"%s\", line %d", __FILE__, line);
  (gb_zeros)(GB_SHAPE(-1));
  assert_report_lacks("hosts.c");
}

TEST(registered_source_is_quoted_and_written_once_for_an_error) {
  char folder[] = "/tmp/gradblame-test-XXXXXX", path[256], text[64] = "";
  setenv("TMPDIR", mkdtemp(folder), 1);
  use_script("<../gen.toy>", 1, false);
  assert_ok(gb_register_source("<../gen.toy>", "one\r\n  y = root(x)\r\n"));
  gb_tensor *bad = gb_sqrt(zero_param());
  assert_ok(gb_backward(gb_exp(zero_param())));
  assert_int_equal(rmdir(folder), 0); /* so nothing was written */
  assert_int_equal(mkdir(folder, 0700), 0);

  assert_ok(gb_register_source("<../gen.toy>", "one\nanother\n"));
  script.depth = 0;
  gb_backward_with(bad, (gb_backward_options){.retain_graph = true});
  assert_shows("gen.toy\", line 2, in layer\n      y = root(x)\n");
  assert_int_equal(sscanf(strstr(gb_error_text(gb_last_error()), folder), "%255[^\"]", path), 1);
  gb_backward(bad);
  assert_shows("%s", path);
  assert_in_json(path);

  struct stat file;
  assert_int_equal(stat(path, &file), 0);
  assert_int_equal(file.st_mode & 0777, 0600);
  FILE *in = fopen(path, "r");
  assert_int_equal(fread(text, 1, sizeof text - 1, in), file.st_size);
  fclose(in);
  assert_string_equal(text, "one\r\n  y = root(x)\r\n");
  assert_int_equal(unlink(path) | rmdir(folder), 0);

  gb_set_host(NULL);
  gb_register_source("<jit>", "z = zeros(-1)");
  gb_zeros_at(&(gb_site){"<jit>", "jitted", 1}, GB_SHAPE(-1)); /* the folder is gone */
  assert_shows("File \"<jit>\", line 1, in jitted\n      z = zeros(-1)\n");
}

RUN_CASES(CASE(labels_tell_apart_the_layers_that_one_line_made),
          CASE(a_label_past_the_limit_or_a_spare_pop_is_an_error),
          CASE(host_frames_replace_the_c_frames_at_level_3_only),
          CASE(c_callers_can_stay_below_the_host),
          CASE(registered_source_is_quoted_and_written_once_for_an_error))
