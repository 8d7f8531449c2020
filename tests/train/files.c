#include "files.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[sizeof P_tmpdir "/gradblame-XXXXXX"];

int enter_folder(void **state) {
  memcpy(folder, P_tmpdir "/gradblame-XXXXXX", sizeof folder);
  return mkdtemp(folder) && chdir(folder) == 0 ? test_set_up(state) : -1;
}

static int visit_files(int (*visit)(const char *path)) {
  glob_t found;
  glob("*", 0, NULL, &found);
  int count = (int)found.gl_pathc;
  for (int i = 0; visit && i < count; i++) visit(found.gl_pathv[i]);
  globfree(&found);
  return count;
}

int count_files(void) { return visit_files(NULL); }

int leave_folder(void **state) {
  visit_files(remove);
  return chdir("/") == 0 && rmdir(folder) == 0 ? test_tear_down(state) : -1;
}

void write_bytes(const char *path, const void *bytes, size_t size) {
  remove(path); /* ext4 flushes a file that is truncated and rewritten, which is slow */
  FILE *out = fopen(path, "w");
  assert_non_null(out);
  assert_int_equal(fwrite(bytes, 1, size, out), size);
  fclose(out);
}

size_t read_bytes(const char *path, void *bytes, size_t capacity) {
  FILE *in = fopen(path, "r");
  assert_non_null(in);
  size_t size = fread(bytes, 1, capacity, in);
  fclose(in);
  assert_true(size < capacity);
  return size;
}

void set_gradient(gb_tensor *param, gb_tensor *gradient) {
  gb_zero_grad(param);
  assert_ok(gb_backward_from(gb_clone(param), gradient, (gb_backward_options){0}));
}
