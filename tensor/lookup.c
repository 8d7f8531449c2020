#include "tensor/lookup.h"

#include "tensor/iterate.h"
#include "tensor/parallel.h"
#include "tensor/values.h"

#include <string.h>

enum { LONG_ROW = 64 };

typedef struct {
  const Tensor *table, *listed, *index;
  int dim;
  bool scatter;
  const Tensor *start; /* if not NULL, each row of the table is first copied from it */
} Pairing;

/* One row of the index. `jump` and `limit` are the table's stride and size along `dim`. */
typedef struct {
  int64_t count, limit;
  int64_t table_step, jump, listed_step, index_step;
} Run;

#define RUN_AS(Type)                                                       \
  do {                                                                     \
    Type *restrict t = table, *restrict l = listed;                        \
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < run.count; i++) {      \
      int64_t picked = index[i * run.index_step];                          \
      if (UNLIKELY((uint64_t)picked >= (uint64_t)run.limit)) return false; \
      int64_t cell = i * run.table_step + picked * run.jump;               \
      if (scatter)                                                         \
        t[cell] += l[i * run.listed_step];                                 \
      else                                                                 \
        l[i * run.listed_step] = t[cell];                                  \
    }                                                                      \
  } while (0)

/* One index for a whole contiguous row, as in an embedding. */
static void pair_whole_row(gb_dtype dtype, bool scatter, int64_t count, void *table, void *listed) {
  if (scatter)
    kernels_for(dtype)->map[KERNEL_add](1, count, table, 0, (MapInput[]){{table, -1}, {listed, -1}},
                                        no_constants);
  else
    memcpy(listed, table, (size_t)count * dtype_size(dtype));
}

ALWAYS_INLINE bool pair_run(gb_dtype dtype, bool scatter, Run run, void *table, void *listed,
                            const int64_t *index) {
  if (run.index_step == 0 && run.table_step == 1 && run.listed_step == 1) {
    if ((uint64_t)*index >= (uint64_t)run.limit) return false;
    pair_whole_row(dtype, scatter, run.count,
                   (char *)table + *index * run.jump * (int64_t)dtype_size(dtype), listed);
  } else if (dtype == GB_F32)
    RUN_AS(float);
  else if (dtype == GB_F64)
    RUN_AS(double);
  else if (dtype == GB_I64)
    RUN_AS(uint64_t);
  else
    RUN_AS(bool);
  return true;
}

/* Returns 1 at an index that is out of range. */
static double pair_rows(const void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const Pairing *p = context;
  gb_dtype dtype = p->table->dtype;
  gb_shape rows = p->index->shape;
  int last = --rows.rank;
  int64_t table_stride[MAX_RANK], at[MAX_RANK] = {0};
  memcpy(table_stride, p->table->stride, sizeof table_stride);
  table_stride[p->dim] = 0;
  Run run = {rows.dim[last],           p->table->shape.dim[p->dim], table_stride[last],
             p->table->stride[p->dim], p->listed->stride[last],     p->index->stride[last]};
  /* The usual steps, as constants for the compiler. */
  const Run along = {run.count, run.limit, 0, 1, 1, 1};
  bool is_along = memcmp(&run, &along, sizeof run) == 0;
  index_at(&rows, begin, at);
  for (int64_t row = begin; row < end; row++, next_index(&rows, at)) {
    void *table = element_at(p->table, offset_of(last, table_stride, at));
    void *listed = element_at(p->listed, offset_of(last, p->listed->stride, at));
    const int64_t *index = element_at(p->index, offset_of(last, p->index->stride, at));
    if (p->start)
      kernels_for(dtype)->convert[dtype](
          1, run.limit, (Matrix){table, 0, 1},
          (Matrix){element_at(p->start, offset_of(last, p->start->stride, at)), 0,
                   p->start->stride[last]});
    if (!(is_along ? pair_run(dtype, p->scatter, along, table, listed, index)
                   : pair_run(dtype, p->scatter, run, table, listed, index)))
      return 1;
  }
  return 0;
}

/* Rows of a scatter meet in the table unless it runs along them, so only then are they split. */
static bool pair_up(Pairing p) {
  if (p.index->numel == 0) return true;
  int last = p.index->shape.rank - 1;
  int64_t work = p.index->shape.dim[last] + (p.start ? p.table->shape.dim[last] : 0);
  return parallel_for(shape_span(&p.index->shape, 0, last), !p.scatter || p.dim == last ? work : 0,
                      pair_rows, &p) == 0;
}

bool gather_into(Tensor *listed, const Tensor *table, int dim, const Tensor *index) {
  return pair_up((Pairing){table, listed, index, dim});
}

/* Where it can, this copies a row just before adding to it, while it is in cache. */
bool scatter_into(Tensor *table, const Tensor *start, int dim, const Tensor *index,
                  const Tensor *listed) {
  bool by_row = dim == table->shape.rank - 1 && table->shape.dim[dim] >= LONG_ROW &&
                start->stride[dim] <= 1 && index->numel &&
                shape_span(&index->shape, 0, dim) == shape_span(&table->shape, 0, dim);
  if (!by_row) copy_into(table, start);
  return pair_up((Pairing){table, listed, index, dim, true, by_row ? start : NULL});
}
