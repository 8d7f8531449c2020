/* C or C++. Prints the lines that each Forward Traceback must end in, and then the report. */
#include <gradblame.h>
#include <pthread.h>

static volatile int yes = 1, no = 0;

static gb_tensor *zero(void) { return gb_param("w", gb_zeros(GB_SHAPE(1))); }

static void expect(const char *name, int outer, int inner, gb_tensor *y) {
  gb_backward(y);
  printf("== %s %d %d\n%s", name, outer, inner, gb_error_text(gb_last_error()));
}

enum { TAIL = __LINE__ + 1 };
__attribute__((noinline)) static gb_tensor *tail(gb_tensor *x) { return gb_sqrt(x); }

enum { INLINED = __LINE__ + 1 };
static inline gb_tensor *inlined(gb_tensor *x) { return gb_sqrt(x); }

enum { FIRST_BRANCH = __LINE__ + 2, SECOND_BRANCH };
__attribute__((noinline)) static gb_tensor *branches(gb_tensor *x, int first) {
  if (first) return gb_sqrt(x);
  return gb_sqrt(x);
}

enum { VARIABLE = __LINE__ + 4 };
__attribute__((noinline)) static gb_tensor *variable_frame(gb_tensor *x, int size) {
  gb_tensor *volatile *items = (gb_tensor *volatile *)__builtin_alloca(64 * (size_t)size);
  items[0] = x;
  return tail(items[0]);
}

static void *in_thread(void *unused) {
  expect("tail", __LINE__, TAIL, tail(zero()));
  return unused;
}

int main(void) {
  gb_set_on_error(GB_ON_ERROR_SILENT);
  pthread_t thread; /* whose small stack must do for the first report */
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 160 << 10);
  if (pthread_create(&thread, &attributes, in_thread, NULL) != 0) return 1;
  pthread_join(thread, NULL);

  expect("inlined", __LINE__, INLINED, inlined(zero()));
  expect("branches", __LINE__, FIRST_BRANCH, branches(zero(), yes));
  expect("branches", __LINE__, SECOND_BRANCH, branches(zero(), no));
  expect("tail", VARIABLE, TAIL, variable_frame(zero(), yes));
  gb_tensor *(*volatile pointer)(gb_tensor *) = gb_sqrt;
  gb_tensor *x = zero();
  expect("pointer", 0, __LINE__, pointer(x));
  return 0;
}
