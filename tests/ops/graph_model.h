/* A program of views, arithmetic and writes, and what it means in plain arrays. */
#pragma once

#include <gradblame.h>

enum { MAX_STEPS = 24, MAX_ELEMENTS = 54, MAX_VIEW_RANK = 4 };

/* The tensors that a program starts from. Those after the parameters want no gradient. */
enum { PARAMS = 2, INPUTS = 4, INPUT_ELEMENTS = 9, MAX_VALUES = INPUTS + MAX_STEPS };

typedef enum {
  RESHAPE,
  TRANSPOSE,
  PERMUTE,
  SLICE,
  SELECT,
  EXPAND, /* views */
  CLONE,
  TANH,
  ADD,
  MUL,
  ADD_,
  SUB_,
  MUL_,
  DIV_,
  COPY_,
  RELU_,
  FILL_,
  KINDS
} Kind;

/* Step s makes value INPUTS + s from earlier ones. That of a write is its target. */
typedef struct {
  Kind kind;
  int x, y;
  gb_shape shape; /* of the result */
  gb_shape order; /* of a permutation or a transposition */
  int dim, other_dim;
  int64_t start, stride;
  bool copies; /* a reshape that could not make a view */
} Step;

typedef struct {
  int count;
  Step steps[MAX_STEPS];
  double inputs[INPUTS][INPUT_ELEMENTS]; /* each is 3 by 3 */
  double weights[MAX_VALUES]
                [MAX_ELEMENTS]; /* the loss is a weighted sum of all values at the end */
  bool in_loss[MAX_VALUES];
} Program;

/* A tensor is the list of the cells in which its elements are. */
typedef struct {
  gb_shape shape;
  int count;
  int cells[MAX_ELEMENTS];
  bool refused; /* a write to a parameter, or to one cell twice; it changes nothing */
} Value;

typedef struct {
  Value values[MAX_VALUES];
  double memory[MAX_VALUES * MAX_ELEMENTS];
  int used;
  bool ill_conditioned; /* near a pole or a kink, or large, so that differences would mislead */
} Model;

int count_of(gb_shape shape);
void model_start(Model *model, const Program *program);
void model_step(Model *model, const Program *program, int s);
double model_loss(Model *model, const Program *program); /* runs it all */
