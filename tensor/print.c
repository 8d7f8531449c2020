#include "tensor/print.h"

#include "tensor/values.h"

#include <inttypes.h>

enum { ELIDE_ABOVE = 1000, EDGE_ITEMS = 3, NUMBER_SIZE = 32 };

typedef struct {
  FILE *out; /* NULL on the first pass, which finds the width */
  const Tensor *x;
  int width;
} Printer;

static void print_element(Printer *printer, int64_t offset) {
  const Tensor *x = printer->x;
  double value = element_value(x->dtype, x->data, offset);
  char text[NUMBER_SIZE];
  int length;
  if (x->dtype == GB_I64)
    length = sprintf(text, "%" PRId64, *(int64_t *)element_at(x, offset));
  else if (x->dtype == GB_BOOL)
    length = sprintf(text, "%s", value ? "true" : "false");
  else
    length = sprintf(text, "%.6g", isnan(value) ? NAN : value);
  printer->width = MAX(printer->width, length);
  if (printer->out) fprintf(printer->out, "%*s", printer->width, text);
}

static void print_text(const Printer *printer, const char *text) {
  if (printer->out) fputs(text, printer->out);
}

static void print_separator(const Printer *printer, int dim) {
  int inner = printer->x->shape.rank - dim - 1;
  if (inner == 0)
    print_text(printer, ", ");
  else if (printer->out)
    fprintf(printer->out, inner > 1 ? ",\n\n%*s" : ",\n%*s", dim + 1, "");
}

static void print_block(Printer *printer, int dim, int64_t offset) {
  const Tensor *x = printer->x;
  if (dim == x->shape.rank) {
    print_element(printer, offset);
    return;
  }
  int64_t size = x->shape.dim[dim];
  print_text(printer, "[");
  for (int64_t i = 0; i < size; i++) {
    if (i > 0) print_separator(printer, dim);
    if (i == EDGE_ITEMS && x->numel > ELIDE_ABOVE && size > 2 * (int64_t)EDGE_ITEMS) {
      print_text(printer, "...");
      print_separator(printer, dim);
      i = size - EDGE_ITEMS;
    }
    print_block(printer, dim + 1, offset + i * x->stride[dim]);
  }
  print_text(printer, "]");
}

void print_values(FILE *out, const Tensor *x) {
  if (x->numel == 0) {
    fputs("[]", out);
    return;
  }
  Printer printer = {NULL, x, 0};
  print_block(&printer, 0, 0);
  printer.out = out;
  print_block(&printer, 0, 0);
}
