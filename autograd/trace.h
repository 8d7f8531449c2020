/* How a NaN or Inf came to be. An op whose output holds one leaves a trace on that storage, which
 * keeps its operands' values and their traces. Healthy steps make none. Derivatives are ops too, so
 * one chain of traces leads from a bad gradient back through both passes. */
#pragma once

#include "autograd/node.h"

/* A tensor as it was when an op used it. */
typedef struct {
  Storage *storage; /* pinned; NULL if the values were not kept */
  Trace *trace;
  uint64_t version;
  Layout layout;
  gb_dtype dtype;
  StackId source, writer;
} Snapshot;

/* One element of a traced op's output. */
typedef struct {
  Trace *trace;
  int64_t index[MAX_RANK];
  double value;
} Element;

struct Trace {
  Counted counted;
  const Op *op;
  const char *name;
  const char *parameter; /* the name of the one whose initial value this is, or NULL */
  StackId stack;
  StackId hook; /* where the hook that returned this was registered */
  enum { COMPUTED, FROM_HOOK, FROM_CUSTOM_BACKWARD } origin; /* of a value during backward */
  bool has_node;
  bool lost;          /* its chain was cut, and nothing of the beginning could be kept */
  const Node *node;   /* to find in the graph; never read */
  int depth;          /* of the longest chain behind it */
  Trace *during;      /* the node whose derivative ran this op, with the values that it had saved */
  Trace *earlier;     /* what explains the rest of the storage, if this wrote only a part */
  Storage *preserved; /* a copy of the output's storage, if that was written to afterwards */
  Element shortcut;   /* a way past the middle of a chain that grew too long */
  const void *attrs;
  Snapshot output;
  int count;
  Snapshot inputs[];
};

/* Settles the bound of `out`'s storage, and leaves a trace if that is called for. Without memory
 * for one the op still succeeds, and a later report says that the cause is unknown. */
void trace_if_non_finite(const Op *op, Tensor *out, const void *attrs, int count,
                         Tensor *const *inputs) COLD;

/* Called before x's values are overwritten, so that traces can still read them. */
bool trace_preserve(const Tensor *x);

static inline Trace *trace_of(const Tensor *x) { return x ? (Trace *)x->storage->trace : NULL; }

Snapshot snapshot_borrow(const Tensor *x); /* takes no references */

/* False if the values are gone. */
bool snapshot_read(const Snapshot *snapshot, const int64_t *index, double *value);

Region whole_region(const gb_shape *shape);
bool region_next(const Region *region, int rank, int64_t *index);

/* The part of an input that an element came from; false if that is empty. */
bool feeding_region(const Trace *trace, int input, const int64_t *index, Region *region);

/* The likeliest bad element of a tensor. False if it has none whose making was traced. */
bool first_bad_element(const Snapshot *snapshot, Element *element);

/* The same for the element at `index`. */
bool bad_element_at(const Snapshot *snapshot, const int64_t *index, Element *element);

/* Moves to the bad element that this one was computed from. False if it was born here. */
bool step_to_cause(Element *element);
