/* Whatever text a user gives must stay text in the terminal, in JSON and in DOT. */
#include "stress.h"

#include <stdlib.h>

static const char *const texts[] = {
    "a\"]; evil [label=\"b", "back\\",           "\\N\\G\\l",
    "line\nfake\r",          "%s%n%999999d",     "\033[2J\033]0;x\a",
    "\302\23331m",           "\xff\xfe\xc3",     "\xed\xa0\x80",
    "<b>&amp;{|}</b>",       "\xf4\x90\x80\x80", "\xef\xbf\xbf\x7f\x01"};

static void check_for_terminal(const char *text) {
  assert_null(strpbrk(text, "\033\a\r\x01\x7f\xff"));
  assert_null(strstr(text, "\xc2\x9b"));
  assert_null(strstr(text, "\nfake"));
}

static FILE *all_drawings;

static void check_drawing(const char *dot) {
  check_for_terminal(dot);
  fputs(dot, all_drawings);
}

static void check_reports(gb_status kind) {
  const gb_error *error = gb_last_error();
  assert_error(kind, "");
  check_for_terminal(gb_error_text(error));
  check_drawing(gb_error_dot(error));
  assert_true(is_json(gb_error_json(error)));
  assert_null(strchr(gb_error_json(error), '\n'));
  gb_clear_error();
}

static void check_listings(gb_tensor *y) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  assert_ok(gb_write_graph(out, y));
  fflush(out);
  check_drawing(text);
  assert_ok(gb_memory_report(out));
  gb_fprint(out, y);
  fclose(out);
  check_for_terminal(text);
  free(text);
}

static gb_tensor *refuse(gb_tensor *grad, void *text) {
  (void)grad;
  gb_fail("%s", (char *)text);
  return NULL;
}

/* The text is a label, a file, a function, a parameter, a custom function, a message, a set, a key
 * and a path. */
static void use_everywhere(const char *text) {
  GB_SCOPE_GUARD;
  GB_LABEL_GUARD("%.900s", text);
  static gb_site sites[64], *site = sites; /* a site must last, and never change */
  *++site = (gb_site){text, text, 1};
  gb_function function = square_function;
  function.name = text;
  gb_tensor *w = gb_param_at(site, text, FLOATS(0));
  gb_tensor *y = gb_sqrt_at(site, gb_apply(&function, GB_LIST(w), NULL));
  check_listings(w);
  check_listings(y);
  gb_backward(y);
  check_reports(GB_ERR_NON_FINITE);
  gb_hook(w, refuse, (char *)text);
  gb_backward(w);
  check_reports(GB_ERR_CALLBACK);

  gb_params *set = gb_params_new(text);
  gb_params_get(set, text);
  check_reports(GB_ERR_NAME);
  gb_params_load_into(set, text);
  check_reports(GB_ERR_FILE);
  gb_params_free(set);
}

static void use_all_texts(void) {
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) use_everywhere(texts[i]);
  /* Wherever these are cut short, one of them is cut inside a character or an escape. */
  static char long_texts[4][4000];
  for (int i = 0; i < 4; i++) {
    memset(long_texts[i], 'x', sizeof long_texts[i] - 1);
    for (int at = i; at < 3990; at += 4) memcpy(long_texts[i] + at, "\xe2\x82\xac\"", 4);
    use_everywhere(long_texts[i]);
  }
}

TEST(hostile_text_stays_text) {
  all_drawings = tmpfile();
  use_all_texts();
  fclose(all_drawings);
}

/* Any warning fails it, and so does a node that the text smuggled in. */
TEST(graphviz_reads_the_drawings) {
  if (system("command -v dot >/dev/null") != 0) skip();
  all_drawings = popen("{ dot -Tplain 2>&1 || echo Error; } |"
                       " awk '/^(Warning|Error|node evil)/ { print; bad = 1 } /^stop/ { seen = 1 }"
                       " END { exit bad || !seen }'",
                       "w");
  use_all_texts();
  assert_int_equal(pclose(all_drawings), 0);
}

RUN_CASES(CASE(hostile_text_stays_text), CASE(graphviz_reads_the_drawings))
