#include "files.h"

TEST(a_set_outlives_scopes_and_keeps_its_order) {
  gb_params *set = gb_params_new("model");
  gb_scope scope = gb_scope_open();
  gb_tensor *w = gb_params_add(set, "w", FLOATS(1, 2));
  gb_tensor *count = gb_params_add_buffer(set, "count", INTEGERS(7));
  gb_tensor *mean = gb_params_add_buffer(set, "mean", gb_exp(w));
  assert_ptr_equal(gb_params_add(set, "tied", w), w);
  gb_scope_close(scope);

  assert_int_equal(gb_params_count(set), 4);
  assert_string_equal(gb_params_name(set, 1), "count");
  assert_ptr_equal(gb_params_get(set, "count"), count);
  assert_true(gb_params_has(set, "tied") && !gb_params_has(set, "x"));
  assert_true(gb_requires_grad(w) && !gb_requires_grad(mean));
  assert_int_equal(gb_params_list(set).count, 1);
  assert_ptr_equal(gb_params_list(set).items[0], w);
  assert_int_equal(reports_seen, 0);

  gb_optim *optim = gb_sgd(gb_params_list(set), 1);
  gb_params_free(set);
  assert_values(w, 1, 2);
  assert_gives_null(gb_clone(count), GB_ERR_STALE_HANDLE, "");
  gb_optim_free(optim);
}

TEST(a_missing_name_gives_the_set_the_nearest_name_and_the_line) {
  int made, asked;
  gb_params *set = AT(made, gb_params_new("encoder"));
  assert_gives_null(gb_params_get(set, "w"), GB_ERR_NAME, "it is empty");
  const char *names[] = {"h.1.bias", "h.1.weight", "h.2.weight", "transformer.wte.weight"};
  for (int i = 0; i < 4; i++) gb_params_add(set, names[i], FLOATS(0));

  assert_null(AT(asked, gb_params_get(set, "h.2.wieght")));
  assert_error(GB_ERR_NAME,
               "\"encoder\" has no \"h.2.wieght\". The nearest name is \"h.2.weight\".");
  assert_int_equal(line_under("In user code:"), asked);
  assert_int_equal(site_line(0), asked);
  assert_int_equal(site_line(1), made);
  assert_gives_null(gb_params_get(set, "wte.weight"), GB_ERR_NAME, "is \"transformer.wte.weight\"");
  assert_gives_null(gb_params_get(set, "module.h.1.bias"), GB_ERR_NAME, "is \"h.1.bias\"");
  gb_params_free(set);
}

TEST(bad_names_are_refused) {
  gb_params *set = gb_params_new("model");
  gb_tensor *x = gb_params_add(set, "w", FLOATS(0));
  static char too_long[4098];
  memset(too_long, 'x', sizeof too_long - 1);
  assert_gives_null(gb_params_add(set, "w", x), GB_ERR_NAME, "already has a \"w\"");
  assert_gives_null(gb_params_add(set, NULL, x), GB_ERR_ARGUMENT, "the name is NULL");
  assert_gives_null(gb_params_add(set, "__metadata__", x), GB_ERR_ARGUMENT, "reserved");
  assert_gives_null(gb_params_add(set, "gradblame.random", x), GB_ERR_ARGUMENT, "reserved");
  assert_gives_null(gb_params_add(set, "caf\xe9", x), GB_ERR_ARGUMENT, "not UTF-8");
  assert_gives_null(gb_params_add(set, too_long, x), GB_ERR_ARGUMENT, "4096 bytes");
  assert_gives_null(gb_params_add(set, "ids", INTEGERS(1)), GB_ERR_DTYPE, "f32 or f64");
  assert_gives_null(gb_params_name(set, 1), GB_ERR_INDEX, "the 1 names of \"model\"");
  assert_fails(gb_params_set_metadata(set, "key", "\xff"), GB_ERR_ARGUMENT, "not UTF-8");
  assert_int_equal(gb_params_count(set), 1);
  assert_non_null(gb_params_add(set, too_long + 1, x));
  gb_params_free(set);
}

TEST(a_failed_load_is_reported_once) {
  gb_params *set = gb_params_load("absent.safetensors");
  assert_null(gb_sgd(gb_params_list(set), 1));
  assert_null(gb_params_get(set, gb_params_name(set, 0)));
  assert_int_equal(gb_params_count(set), -1);
  assert_fails(gb_backward(gb_params_get(set, "w")), GB_ERR_FILE,
               "\"absent.safetensors\": No such file");
  assert_int_equal(reports_seen, 1);
}

TEST(many_names_survive_a_file) {
  enum { MANY = 20000 };
  gb_params *set = gb_params_new("many");
  char name[32];
  for (int i = 0; i < MANY; i++) {
    snprintf(name, sizeof name, "layer.%d", i);
    gb_params_add(set, name, FLOATS((float)i));
  }
  assert_ok(gb_params_save(set, PATH));
  gb_params *loaded = gb_params_load(PATH);
  assert_int_equal(gb_params_count(loaded), MANY);
  for (int i = 0; i < MANY; i++) {
    assert_string_equal(gb_params_name(loaded, i), gb_params_name(set, i));
    assert_values(gb_params_get(loaded, gb_params_name(set, i)), i);
  }
  gb_params_free(loaded);
  gb_params_free(set);
}

RUN_CASES(CASE(a_set_outlives_scopes_and_keeps_its_order),
          CASE(a_missing_name_gives_the_set_the_nearest_name_and_the_line),
          CASE(bad_names_are_refused), FILE_CASE(a_failed_load_is_reported_once),
          FILE_CASE(many_names_survive_a_file))
