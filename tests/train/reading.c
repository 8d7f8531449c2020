#include "files.h"

#include <stdlib.h>
#include <sys/stat.h>

#define TYPES FIXTURES "types.safetensors"

static void write_file(const char *header, const void *data, size_t size) {
  uint64_t length = strlen(header);
  FILE *out = fopen(PATH, "w");
  assert_non_null(out);
  fwrite(&length, sizeof length, 1, out);
  fputs(header, out);
  fwrite(data, 1, size, out);
  fclose(out);
}

TEST(every_type_that_pytorch_writes_loads) {
  gb_params *set = gb_params_load(TYPES);
  const char *floats[] = {"float64", "float32", "float16", "bfloat16"};
  for (int i = 0; i < 4; i++) {
    gb_tensor *x = gb_params_get(set, floats[i]);
    assert_close(x, DOUBLES(1.5, -0.25, 0, 0x1p-20, INFINITY, NAN), 0);
    assert_int_equal(gb_dtype_of(x), i == 0 ? GB_F64 : GB_F32);
    assert_int_equal(gb_size(x, 1), 3);
    assert_true(gb_requires_grad(x));
  }
  assert_close(gb_params_get(set, "int64"), INTEGERS(INT64_MIN, -1, 100), 0);
  assert_close(gb_params_get(set, "int32"), INTEGERS(INT32_MIN, -1, 100), 0);
  assert_close(gb_params_get(set, "int16"), INTEGERS(INT16_MIN, -1, 100), 0);
  assert_close(gb_params_get(set, "int8"), INTEGERS(INT8_MIN, -1, 100), 0);
  assert_close(gb_params_get(set, "uint64"), INTEGERS(1L << 62, 1), 0);
  assert_close(gb_params_get(set, "uint32"), INTEGERS(UINT32_MAX, 1), 0);
  assert_close(gb_params_get(set, "uint16"), INTEGERS(UINT16_MAX, 1), 0);
  assert_close(gb_params_get(set, "uint8"), INTEGERS(UINT8_MAX, 1), 0);
  assert_values(gb_params_get(set, "bool"), 1, 0, 1);
  assert_int_equal(gb_dtype_of(gb_params_get(set, "bool")), GB_BOOL);
  assert_int_equal(gb_numel(gb_params_get(set, "empty")), 0);
  assert_int_equal(gb_rank(gb_params_get(set, "gewicht.größe")), 0);
  assert_int_equal(gb_params_list(set).count, 6);
  assert_string_equal(gb_params_metadata(set, "format"), "pt");
  assert_null(gb_params_metadata(set, "absent"));
  assert_int_equal(reports_seen, 0);
  gb_params_free(set);
}

TEST(every_half_widens_exactly) {
  static uint16_t halves[1 << 16];
  static double expected[1 << 16];
  for (int i = 0; i < 1 << 16; i++) {
    int exponent = i >> 10 & 31, fraction = i & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    halves[i] = (uint16_t)i;
    expected[i] = i >> 15 ? -magnitude : magnitude;
  }
  write_file("{\"x\":{\"dtype\":\"F16\",\"shape\":[65536],\"data_offsets\":[0,131072]}}", halves,
             sizeof halves);
  gb_params *set = gb_params_load(PATH);
  assert_close(gb_params_get(set, "x"), gb_from_f64(expected, GB_SHAPE(1 << 16)), 0);
  gb_params_free(set);
}

#define ENTRY(name, type, shape, range) \
  "\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" range "]}"
#define ONLY(type, shape, range) "{" ENTRY("w", type, shape, range) "}"
#define PAIR(name, range) "{" ENTRY("w", "F32", "1", "0,4") "," ENTRY(name, "F32", "1", range) "}"

TEST(an_inconsistent_file_gets_its_cause) {
  static const struct {
    const char *header;
    size_t data_size;
    const char *message;
  } files[] = {
      {ONLY("F32", "2", "0,8"), 7, "is cut short: it has 69 bytes, but needs at least 70"},
      {ONLY("F32", "2", "0,8"), 9, "has 1 bytes after its last tensor"},
      {ONLY("F32", "3", "0,8"), 8, "\"w\" is F32 [3], which takes 12 bytes, but has 8"},
      {ONLY("F8_E4M3", "1", "0,1"), 1, "the type F8_E4M3"},
      {ONLY("F32", "-1", "0,4"), 4, "no valid \"shape\""},
      {ONLY("F32", "1.0", "0,4"), 4, "no valid \"shape\""},
      {ONLY("F32", "1", "4,0"), 4, "no valid \"data_offsets\""},
      {ONLY("F32", "0", "0"), 0, "no valid \"data_offsets\""},
      {ONLY("F32", "1,1,1,1,1,1,1,1,1", "0,4"), 4, "9 dimensions, past the limit of 8"},
      {ONLY("F32", "4294967296,4294967296", "0,0"), 0, "limit of 2^46 elements"},
      {ONLY("U8", "70368744177664", "0,70368744177664"), 0, "is cut short"},
      {ONLY("U64", "1", "0,8"), 8, "too large for i64"},
      {PAIR("v", "2,6"), 6, "\"v\" overlaps \"w\""},
      {PAIR("v", "6,10"), 10, "\"v\" follows 2 bytes that belong to no tensor"},
      {PAIR("w", "4,8"), 8, "duplicate object key"},
      {"{\"w\":3}", 0, "no valid \"dtype\""},
      {"{\"w\":", 0, "damaged header"},
      {"{\"\xff\":1}", 0, "damaged header"},
      {"{\"\\u001b[2J\":1}", 0, "\"\\x1b[2J\""},
      {"{\"__metadata__\":[]}", 0, "not a JSON object"},
      {"{\"__metadata__\":{\"epoch\":3}}", 0, "\"epoch\" that is not a string"},
  };
  char ones[16];
  memset(ones, 0xff, sizeof ones);
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    write_file(files[i].header, ones, files[i].data_size);
    assert_gives_null(gb_params_load(PATH), GB_ERR_FORMAT, files[i].message);
  }
}

TEST(another_kind_of_file_is_named) {
  static const char *const files[][2] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"},
      {"PK\3\4 and so on", "torch.save()"},
      {"\x80\2\x8a\nl\xfc\x9c\x46\xf9 j\xa8P\x19.", "a Python pickle"},
      {"<!DOCTYPE html>", "a web page"},
      {"{\"weight_map\": {}}", "sharded"},
      {"Once upon a time", "is not a safetensors file"},
      {"", "it has 0 bytes"},
  };
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    write_bytes(PATH, files[i][0], strlen(files[i][0]));
    assert_gives_null(gb_params_load(PATH), GB_ERR_FORMAT, files[i][1]);
  }
  write_bytes(PATH, "\1\0\0\1\0\0\0\0{", 9);
  assert_gives_null(gb_params_load(PATH), GB_ERR_FORMAT, "limit of 16 MiB");
  assert_gives_null(gb_params_load("."), GB_ERR_FILE, "it is a folder");
  assert_int_equal(mkfifo("pipe", 0600), 0);
  assert_gives_null(gb_params_load("pipe"), GB_ERR_FILE, "not a regular file");
  assert_gives_null(gb_params_load(NULL), GB_ERR_ARGUMENT, "the path is NULL");
}

TEST(a_file_cut_anywhere_is_called_short) {
  char bytes[4096];
  for (size_t size = read_bytes(TYPES, bytes, sizeof bytes); size-- > 0;) {
    write_bytes(PATH, bytes, size);
    assert_gives_null(gb_params_load(PATH), GB_ERR_FORMAT, "is cut short");
  }
}

TEST(a_damaged_file_loads_whole_or_is_refused) {
  static const char noise[] = "0123456789-,:[]{}\"\\\0\xff";
  unsigned seed = 1;
  int loaded = 0;
  for (int trial = 0; trial < 2000; trial++) {
    char bytes[4096];
    size_t size = read_bytes(TYPES, bytes, sizeof bytes);
    bytes[rand_r(&seed) % size] = noise[rand_r(&seed) % sizeof noise];
    write_bytes(PATH, bytes, size);
    gb_params *set = gb_params_load(PATH);
    if (set)
      assert_int_equal(gb_params_count(set), 15);
    else
      assert_error(GB_ERR_FORMAT, PATH);
    loaded += set != NULL;
    gb_params_free(set);
  }
  assert_in_range(loaded, 100, 1000);
}

TEST(a_nan_in_a_file_is_blamed_on_the_load) {
  int line;
  gb_params *set = AT(line, gb_params_load(TYPES));
  assert_int_equal(gb_backward(gb_sum(gb_params_get(set, "float16"))), GB_ERR_NON_FINITE);
  assert_int_equal(site_line(0), line);
  gb_params_free(set);
}

RUN_CASES(CASE(every_type_that_pytorch_writes_loads), FILE_CASE(every_half_widens_exactly),
          FILE_CASE(an_inconsistent_file_gets_its_cause), FILE_CASE(another_kind_of_file_is_named),
          FILE_CASE(a_file_cut_anywhere_is_called_short),
          FILE_CASE(a_damaged_file_loads_whole_or_is_refused),
          CASE(a_nan_in_a_file_is_blamed_on_the_load))
