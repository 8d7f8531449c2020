/* What the tests of training share. */
#pragma once

#include "support.h"

/* A case that runs in an empty folder of its own. */
int enter_folder(void **state);
int leave_folder(void **state);
#define FILE_CASE(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

#define PATH "test.safetensors"

void write_bytes(const char *path, const void *bytes, size_t size);
size_t read_bytes(const char *path, void *bytes, size_t capacity);
int count_files(void);

/* Stores `gradient` as the parameter's, through a backward pass. */
void set_gradient(gb_tensor *param, gb_tensor *gradient);

#define assert_fails(status, kind, text) \
  (assert_int_equal(status, kind), assert_error(kind, text), gb_clear_error())
#define assert_gives_null(result, kind, text) \
  (assert_null(result), assert_error(kind, text), gb_clear_error())
