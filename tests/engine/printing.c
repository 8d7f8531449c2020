#include "support.h"

static const char *printed(gb_tensor *x) {
  static char text[1024];
  FILE *out = fmemopen(text, sizeof text, "w");
  gb_fprint(out, x);
  fclose(out);
  return text;
}

TEST(small_tensors_are_printed_whole_and_aligned) {
  gb_tensor *w = gb_param("w", gb_reshape(FLOATS(1, -2.5F, 30, 4), GB_SHAPE(2, 2)));
  assert_string_equal(printed(w), "f32 [2, 2] parameter \"w\"\n[[   1, -2.5],\n [  30,    4]]\n");
  assert_string_equal(printed(gb_sum(w)), "f32 [] from SumGradNode 32.5\n");
  assert_string_equal(printed(INTEGERS(INT64_MAX)), "i64 [1] [9223372036854775807]\n");
  assert_string_equal(printed(gb_zeros(GB_SHAPE(0, 3))), "f32 [0, 3] []\n");
}

TEST(large_tensors_show_their_edges) {
  assert_string_equal(printed(gb_ones(GB_SHAPE(5000))), "f32 [5000] [1, 1, 1, ..., 1, 1, 1]\n");
}

RUN_CASES(CASE(small_tensors_are_printed_whole_and_aligned), CASE(large_tensors_show_their_edges))
