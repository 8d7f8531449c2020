#include <gradblame.h>

int main(void) { return gb_set_call_stack_level(4) != GB_OK; }
