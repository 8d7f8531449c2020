#include <gradblame.h>

int main(void) { return !gb_params_load("absent.safetensors"); }
