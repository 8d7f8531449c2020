/* Walks traces backwards one element at a time, so that a harmless -inf elsewhere in the same
 * tensors is not blamed. */
#include "autograd/trace.h"

#include <string.h>

static int64_t offset_in(const Layout *layout, const int64_t *index) {
  return layout->offset + offset_of(layout->shape.rank, layout->stride, index);
}

bool snapshot_read(const Snapshot *snapshot, const int64_t *index, double *value) {
  const Storage *storage = snapshot->storage;
  if (storage && storage->version != snapshot->version) {
    const Trace *trace = snapshot->trace;
    storage = trace && trace->output.version == snapshot->version ? trace->preserved : NULL;
  }
  if (storage)
    *value = element_value(snapshot->dtype, storage->data, offset_in(&snapshot->layout, index));
  return storage;
}

Region whole_region(const gb_shape *shape) {
  Region region = {0};
  memcpy(region.end, shape->dim, sizeof region.end);
  return region;
}

bool region_next(const Region *region, int rank, int64_t *index) {
  for (int d = rank; d-- > 0; index[d] = region->begin[d])
    if ((index[d] += 1 + region->gap[d]) < region->end[d]) return true;
  return false;
}

bool feeds_pointwise(const Trace *trace, int input, const int64_t *index, Region *region) {
  const gb_shape *shape = &trace->inputs[input].layout.shape;
  int missing = trace->output.layout.shape.rank - shape->rank;
  for (int d = 0; d < shape->rank; d++)
    if (shape->dim[d] != 1) region_pin(region, d, index[d + missing]);
  return true;
}

bool feeds_along_dim(const Trace *trace, int input, const int64_t *index, Region *region) {
  const gb_shape *shape = &trace->inputs[input].layout.shape;
  int dim = *(const int *)trace->attrs;
  int dropped = shape->rank - trace->output.layout.shape.rank;
  for (int d = 0; d < shape->rank; d++)
    if (d != dim) region_pin(region, d, index[d > dim ? d - dropped : d]);
  return true;
}

bool feeding_region(const Trace *trace, int input, const int64_t *index, Region *region) {
  const gb_shape *shape = &trace->inputs[input].layout.shape;
  *region = whole_region(shape);
  if (trace->op->feeds && !trace->op->feeds(trace, input, index, region)) return false;
  for (int d = 0; d < shape->rank; d++) {
    int64_t step = 1 + region->gap[d];
    region->begin[d] += divide_up(MAX(-region->begin[d], 0), step) * step;
    region->end[d] = MIN(region->end[d], shape->dim[d]);
    if (region->begin[d] >= region->end[d]) return false;
  }
  return true;
}

/* -inf is the least suspect, since masks are made of it. */
typedef enum { INNOCENT, OVERWRITTEN, MINUS_INFINITY, PLUS_INFINITY, NOT_A_NUMBER } Suspicion;

static Suspicion suspicion_of(double value) {
  if (isfinite(value)) return INNOCENT;
  return isnan(value) ? NOT_A_NUMBER : value > 0 ? PLUS_INFINITY : MINUS_INFINITY;
}

static bool locate(const Snapshot *snapshot, const int64_t *index, double value, Element *element) {
  Element found = {.value = value};
  for (found.trace = snapshot->trace; found.trace; found.trace = found.trace->earlier)
    if (layout_locate(&found.trace->output.layout, offset_in(&snapshot->layout, index),
                      found.index))
      return *element = found, true;
  return false;
}

/* Replaces `element` by any in the region that is more suspect than `worst`. */
static void search(const Snapshot *snapshot, const Region *region, Suspicion *worst,
                   Element *element, double if_overwritten) {
  int64_t index[MAX_RANK];
  memcpy(index, region->begin, sizeof index);
  do {
    double value = if_overwritten;
    Suspicion level = snapshot_read(snapshot, index, &value) ? suspicion_of(value) : OVERWRITTEN;
    if (level > *worst && locate(snapshot, index, value, element)) *worst = level;
  } while (*worst < NOT_A_NUMBER && region_next(region, snapshot->layout.shape.rank, index));
}

bool first_bad_element(const Snapshot *snapshot, Element *element) {
  Region region = whole_region(&snapshot->layout.shape);
  Suspicion worst = INNOCENT;
  if (shape_numel(&snapshot->layout.shape) > 0) search(snapshot, &region, &worst, element, NAN);
  return worst != INNOCENT;
}

bool bad_element_at(const Snapshot *snapshot, const int64_t *index, Element *element) {
  double value;
  return snapshot_read(snapshot, index, &value) && !isfinite(value) &&
         locate(snapshot, index, value, element);
}

bool step_to_cause(Element *element) {
  const Element effect = *element;
  const Trace *trace = effect.trace;
  if (trace->shortcut.trace) return *element = trace->shortcut, true;
  Suspicion worst = INNOCENT;
  for (int i = 0; i < trace->count && worst < NOT_A_NUMBER; i++) {
    Region region;
    if (trace->inputs[i].trace && feeding_region(trace, i, effect.index, &region))
      search(&trace->inputs[i], &region, &worst, element, effect.value);
  }
  return worst != INNOCENT;
}
