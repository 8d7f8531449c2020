/* Loads each library in turn, calls its layer and closes it; only then come the reports. */
#include <dlfcn.h>
#include <gradblame.h>

int main(int argc, char **argv) {
  gb_tensor *results[8], *w = gb_param("w", gb_zeros(GB_SHAPE(1)));
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW);
    gb_tensor *(*layer)(gb_tensor *) = dlsym(library, "layer");
    results[i] = layer(w);
    printf("layer at %p\n", (void *)layer);
    dlclose(library);
  }
  for (int i = 1; i < argc; i++) gb_backward(results[i]);
  return 0;
}
