/* A hook dies in the way that the first argument names. A second installs a handler first. */
#include <gradblame.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int zero;

static int recurse(volatile int *outer) {
  volatile int local = *outer;
  return zero ? 0 : recurse(&local) + local;
}

static gb_tensor *die(gb_tensor *grad, void *how) {
  volatile int *empty_file = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
  if (strcmp(how, "write") == 0) *empty_file = 1;
  if (strcmp(how, "read") == 0) zero = *empty_file;
  if (strcmp(how, "divide") == 0) zero = 7 / zero;
  if (strcmp(how, "recurse") == 0) recurse(&zero);
  if (strcmp(how, "abort") == 0) abort();
  return grad;
}

static void own_handler(int number) { _exit(number); }

int main(int argc, char **argv) {
  if (argc > 2) {
    signal(SIGSEGV, own_handler);
    gb_set_crash_handler(true);
  }
  gb_tensor *y = gb_exp(gb_param("w", gb_zeros(GB_SHAPE(1))));
  gb_hook(y, die, argv[1]);
  gb_backward(y);
  abort();
}
