#include "tensor/random.h"

#include "tensor/parallel.h"
#include "tensor/values.h"

enum { RANDOM_COST = 6, NORMAL_BOUND = 9 }; /* sqrt(-2 ln 2^-53) is 8.6 */

static _Atomic uint64_t latest_seed, streams_begun;
static THREAD_LOCAL RandomState state;
static THREAD_LOCAL bool seeded;

/* A thread that set no seed of its own takes the next unused stretch of the latest seed's stream.
 */
RandomState *random_state(void) {
  if (!seeded) state = (RandomState){latest_seed, streams_begun++ << 50};
  seeded = true;
  return &state;
}

void gb_seed(uint64_t seed) {
  latest_seed = seed;
  streams_begun = 1;
  state = (RandomState){seed, 0};
  seeded = true;
}

typedef struct {
  Tensor *out;
  RandomState from;
  bool normal;
} Draw;

static double draw_blocks(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Draw *draw = context;
  int64_t first = begin * RANDOM_BLOCK, last = MIN(end * RANDOM_BLOCK, draw->out->numel);
  kernels_for(draw->out->dtype)
      ->random(draw->normal, draw->from.key, draw->from.position + (uint64_t)first, last - first,
               element_at(draw->out, first));
  return NORMAL_BOUND;
}

Tensor *tensor_random(gb_dtype dtype, const gb_shape *shape, bool normal) {
  Tensor *out = tensor_new(dtype, shape);
  if (!out) return NULL;
  int64_t blocks = divide_up(out->numel, RANDOM_BLOCK);
  out->storage->bound = parallel_for(blocks, (int64_t)RANDOM_BLOCK * RANDOM_COST, draw_blocks,
                                     &(Draw){out, *random_state(), normal});
  state.position += (uint64_t)blocks * RANDOM_BLOCK;
  return out;
}
