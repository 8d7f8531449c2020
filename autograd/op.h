/* What an op tells the engine, and what the engine does for every op.
 *
 * An op's function computes its result and hands it to record(). It takes NULL inputs and passes
 * them on, so that ops nest. The engine sees to stacks, saved values, version checks,
 * un-broadcasting and casting of gradients, and the tracking of NaN and Inf. */
#pragma once

#include "tensor/values.h"

typedef struct Trace Trace;
typedef struct Op Op;

#define NO_ENTRY UINT32_MAX

/* One node's turn in a backward pass. */
typedef struct Backprop {
  Node *node;
  const void *attrs;
  Tensor *grad;   /* of the node's output */
  bool finished;  /* set by a derivative that has used give_gradient() for all inputs at once */
  bool recording; /* the gradients must be differentiable in turn */
  struct Pass *pass;
  const uint32_t *targets; /* each input's entry in the pass, or NO_ENTRY */
  const Call *call;
  Trace *trace; /* the node, as traces of its derivative refer to it; made on demand */
} Backprop;

/* The gradient of one input, written in ops. ABSENT for none. It is asked only for wanted inputs.
 */
typedef Tensor *(*Derivative)(Backprop *b, int input);

/* A box of an input's elements. */
typedef struct {
  int64_t begin[MAX_RANK], end[MAX_RANK];
  int64_t gap[MAX_RANK]; /* elements left out after each one that is in it */
} Region;

/* Narrows `region`, which starts as the whole input, to what the output's element at `index` was
 * computed from. False if that is none of it. */
typedef bool (*Feeds)(const Trace *trace, int input, const int64_t *index, Region *region);

enum { MAX_FIXED_INPUTS = 7, OUTPUT = MAX_FIXED_INPUTS, NO_INPUT = -1 };

/* One way in which an op, or its derivative, makes NaN or Inf out of finite values. */
typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): ordered to read as a sentence
  bool in_derivative;
  /* Is given one element of each input, and of the output at [OUTPUT]; NaN where it was not kept.
   */
  bool (*applies)(const double *values);
  int input;        /* the one at fault, or NO_INPUT */
  const char *what; /* follows the op's name: "is not defined below 0" */
  const char *hint;
} Hazard;
#define HAZARDS(...) ((const Hazard[]){__VA_ARGS__, {0}})

typedef enum {
  PROMOTED,   /* PyTorch's promotion of the inputs */
  NUMERIC,    /* the same, but not bool */
  FLOATING,   /* the same, with f32 in place of i64 and bool */
  COMPARISON, /* computed in the promoted type; gives bool */
  LOGICAL,    /* computed in bool */
  SELECTION,  /* the first input is a bool condition, and takes no part in the promotion */
} TypeRule;

#define SAVE(input) (1U << (input))

struct Op {
  const char *name;
  Derivative derivative;           /* NULL if there is none */
  uint8_t saves[MAX_FIXED_INPUTS]; /* for each input, the SAVE() bits that its gradient needs */
  uint16_t attrs_size;             /* of the plain data that record() copies for the derivative */
  uint16_t attrs_per_input;        /* and how much more of it each input brings */
  bool broadcasts;                 /* gradients may come in a shape that the input broadcasts to */
  bool is_view;
  bool moves;       /* its values are those of input 0, moved or scaled; blame looks through it */
  bool scales;      /* the same, when its other input is a scalar */
  bool takes_masks; /* -inf in its input is a way to leave entries out */
  Feeds feeds;      /* NULL: any element of any input */
  const Hazard *hazards;

  KernelId kernel; /* for elementwise() */
  TypeRule types;
  bool assigns; /* in place of a kernel, it copies input 1 over input 0 */

  void (*destroy_attrs)(void *attrs);
};

/* Finishes an op whose result is `out`, which may be NULL. If the op knows a bound on its values it
 * sets that first; otherwise they are scanned. */
Tensor *record(const Op *op, Tensor *out, const void *attrs, int count, Tensor *const *inputs);

#define TENSORS(...) \
  (int)(sizeof((Tensor *[]){__VA_ARGS__}) / sizeof(Tensor *)), (Tensor *[]) { __VA_ARGS__ }
#define RECORD(op, out, attrs, ...) record(op, out, attrs, TENSORS(__VA_ARGS__))

static inline Tensor *with_bound(Tensor *out, double bound) {
  if (out) out->storage->bound = bound;
  return out;
}

/* For use in derivatives. `which` is an input or OUTPUT. */
Tensor *saved(const Backprop *b, int which);
static inline bool is_recording(const Backprop *b) { return b->recording; }
static inline bool wants_gradient(const Backprop *b, int input) {
  return b->targets[input] != NO_ENTRY;
}
const gb_shape *input_shape(const Backprop *b, int input); /* of a wanted input */
bool give_gradient(Backprop *b, int input, Tensor *grad);

/* The contiguous gradient that `input` has gathered so far, if values up to `bound` may be added to
 * it in place; else NULL. A derivative that does so returns ABSENT. */
Tensor *gradient_so_far(Backprop *b, int input, double bound);

Tensor *pass_gradient(Backprop *b, int input);

bool feeds_pointwise(const Trace *trace, int input, const int64_t *index, Region *region);

/* All of one dimension, at the output's index in the others. `attrs` must start with that int. */
bool feeds_along_dim(const Trace *trace, int input, const int64_t *index, Region *region);

static inline void region_pin(Region *region, int dim, int64_t index) {
  region->begin[dim] = index;
  region->end[dim] = index + 1;
}
