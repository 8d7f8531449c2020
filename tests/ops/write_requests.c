/* Prints what write_reference.py is to ask PyTorch. */
#include "table.h"

int main(void) {
  for_samples(NULL, SENT_TO_PYTORCH, write_request);
  return fflush(stdout) != 0;
}
