/* Reads a traced op's operands at one element, to say why that went wrong. */
#pragma once

#include "autograd/trace.h"

/* The op that the user would know an element's maker by. */
static inline const Trace *maker(const Element *element) {
  return element->trace->during ? element->trace->during : element->trace;
}

typedef struct {
  bool overflow;  /* as against a pole, a domain, or bad data */
  double operand; /* the offending one, */
  StackId source; /* and where it got that value */
} Diagnosis;

/* Sets the error's reason and hint. */
Diagnosis diagnose(gb_error *error, const Element *birth);

/* " (0 * Inf)", " (Inf - Inf)" or "". */
const char *how_it_turned(const Element *turn);

/* For an element made by a derivative: the incoming gradient there was 0. */
bool had_zero_gradient(const Element *element);

/* " at [1] (1 of 2 elements)", or "" for a single number. It counts the elements that `hazard`
 * applies to, or with none, those that are not finite. */
enum { PLACE_SIZE = SHAPE_TEXT_SIZE + 64 };
const char *describe_place(char *buffer, const Trace *op, const int64_t *index,
                           const Hazard *hazard);
#define PLACE_TEXT(...) describe_place((char[PLACE_SIZE]){0}, __VA_ARGS__)
