/* Sliding windows, for convolution and pooling. A vector holds one place of neighbouring windows.
 */
#pragma once

#include "tensor/kernels/vector.h"

/* Lanes 0, 2, 4... of the two vectors taken as one. The shuffle works within 16-byte blocks, and
 * the permutation then puts those in order. */
ALWAYS_INLINE Vec even_lanes(Vec low, Vec high) {
#ifdef ELEMENT_f32
  Vec by_block = SIMD_FLOAT(shuffle)(low, high, 0x88);
#else
  Vec by_block = SIMD_FLOAT(unpacklo)(low, high);
#endif
#if VECTOR_BYTES == 64
  return (Vec)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                       (Register)by_block);
#elif VECTOR_BYTES == 32
  return (Vec)_mm256_permute4x64_epi64((Register)by_block, 0xd8);
#else
  return by_block;
#endif
}

/* A count of MORE_THAN_LANES says that the whole of `stride` vectors may be read. */
enum { MORE_THAN_LANES = LANES + 1 };

ALWAYS_INLINE Vec load_strided(const Element *from, int64_t stride, int64_t count) {
  int64_t span = MIN(2 * count - 1, 2 * (int64_t)LANES);
  count = MIN(count, LANES);
  if (stride == 1) return load(from, count);
  Vec v = {0};
  if (stride == 2) {
    Vec low = load(from, MIN(span, LANES)),
        high = span > LANES ? load(from + LANES, span - LANES) : v;
    return even_lanes(low, high);
  }
  for (int64_t lane = 0; lane < count; lane++) v[lane] = from[lane * stride];
  return v;
}

/* Runs the statements for each row of windows and each place in them. `pixels` is the offset of the
 * row's first such place in the image, and `cells` the offset of its part of the columns. */
#define FOR_WINDOW_ROWS(w, ...)                                                              \
  for (int64_t plane = 0, cells = 0; plane < (w).planes; plane++)                            \
    for (int64_t y = 0; y < (w).window_height; y++)                                          \
      for (int64_t x = 0; x < (w).window_width; x++)                                         \
        for (int64_t row = 0, pixels = (plane * (w).height + y * (w).dilation) * (w).width + \
                                       x * (w).dilation;                                     \
             row < (w).out_height;                                                           \
             row++, pixels += (w).stride * (w).width, cells += (w).out_width) {              \
          __VA_ARGS__                                                                        \
        }

/* Whole vectors run past the end of a row; the next row, or the room to spare, takes that. */
static void unfold(const Windows *windows, void *columns, const void *image) {
  const Windows w = *windows;
  Element *to = columns;
  const Element *from = image;
  if (w.stride == 1) {
    FOR_WINDOW_ROWS(w, for (int64_t i = 0; i < w.out_width; i += LANES)
                           store(to + cells + i, LANES, load(from + pixels + i, LANES));)
    return;
  }
  FOR_WINDOW_ROWS(w, FOR_VECTORS(w.out_width, {
                    store(to + cells + i, LANES,
                          load_strided(from + pixels + i * w.stride, w.stride, n));
                  });)
}

/* With a stride of 1: adds a strip, `count` windows wide, of one column of their places. A pixel's
 * terms are summed first, and the strip runs downwards, so no load waits for the store before it.
 */
ALWAYS_INLINE void fold_strip(Windows w, int64_t count, Element *to, const Element *from) {
  int64_t rows = w.out_height + (w.window_height - 1) * w.dilation;
  int64_t next_place = (w.window_width * w.out_height - w.dilation) * w.out_width;
  for (int64_t row = 0; row < rows; row++, to += w.width) {
    Vec sum = {0};
    for (int64_t y = 0; y < w.window_height; y++)
      if ((uint64_t)(row - y * w.dilation) < (uint64_t)w.out_height)
        sum += load(from + (row * w.out_width + y * next_place), LANES);
    store(to, LANES, load(to, LANES) + only(count, sum));
  }
}

ALWAYS_INLINE void fold_strips(int64_t window_height, Windows w, Element *to, const Element *from) {
  int64_t cells = w.out_height * w.out_width;
  w.window_height = window_height;
  for (int64_t plane = 0; plane < w.planes; plane++) {
    for (int64_t x = 0; x < w.window_width; x++)
      FOR_VECTORS(w.out_width,
                  { fold_strip(w, n, to + x * w.dilation + i, from + x * cells + i); });
    to += w.height * w.width;
    from += w.window_height * w.window_width * cells;
  }
}

static void fold(const Windows *windows, void *image, const void *columns) {
  const Windows w = *windows;
  Element *to = image;
  const Element *from = columns;
  if (w.stride == 1) {
    if (w.window_height == 3)
      fold_strips(3, w, to, from);
    else
      fold_strips(w.window_height, w, to, from);
    return;
  }
  FOR_WINDOW_ROWS(w, for (int64_t i = 0; i < w.out_width; i++) to[pixels + i * w.stride] +=
                     from[cells + i];)
}

ALWAYS_INLINE void max_of_windows(int64_t size, int64_t stride, int64_t width, int64_t count,
                                  Element *out, int64_t *where, const Element *plane,
                                  int64_t first) {
  Vec best = load_strided(plane + first, stride, count);
  Mask offset = {0};
  for (int64_t y = 0; y < size; y++)
    for (int64_t x = y == 0; x < size; x++) {
      Vec v = load_strided(plane + first + y * width + x, stride, count);
      Mask better = (v > best) | is_nan(v);
      best = choose(better, v, best);
      offset = (Mask)choose(better, (Vec)((Mask){0} + (Bits)(y * width + x)), (Vec)offset);
    }
  Mask lanes;
  for (int lane = 0; lane < LANES; lane++) lanes[lane] = (Bits)lane;
  offset += lanes * (Bits)stride + (Bits)first;
  Bits offsets[LANES];
  memcpy(offsets, &offset, sizeof offsets);
  store(out, MIN(count, LANES), best);
  for (int64_t lane = 0; lane < MIN(count, LANES); lane++) where[lane] = offsets[lane];
}

/* Until near the end, whole vectors run past the end of a row, and the next row overwrites that. */
ALWAYS_INLINE void max_pool_by(int64_t size, int64_t stride, Windows w, Element *out,
                               int64_t *where, const Element *image) {
  int64_t rows_to_spare = stride > 2 ? INT64_MAX : divide_up(2 * (int64_t)LANES, w.out_width) + 1;
  int64_t rows_left = w.planes * w.out_height;
  for (int64_t plane = 0; plane < w.planes; plane++, image += w.height * w.width)
    for (int64_t row = 0; row < w.out_height; row++, out += w.out_width, where += w.out_width) {
      int64_t first = row * w.width * stride;
      if (--rows_left >= rows_to_spare)
        for (int64_t i = 0; i < w.out_width; i += LANES)
          max_of_windows(size, stride, w.width, MORE_THAN_LANES, out + i, where + i, image,
                         first + i * stride);
      else
        FOR_VECTORS(w.out_width, {
          max_of_windows(size, stride, w.width, n, out + i, where + i, image, first + i * stride);
        });
    }
}

static void max_pool(const Windows *w, void *out, int64_t *where, const void *image) {
  if (w->window_width == 2 && w->stride == 2)
    max_pool_by(2, 2, *w, out, where, image);
  else
    max_pool_by(w->window_width, w->stride, *w, out, where, image);
}

static void average_pool(const Windows *windows, bool adjoint, void *pooled, void *image) {
  const Windows w = *windows;
  Element area = (Element)(w.window_height * w.window_width), *out = pooled;
  for (int64_t plane = 0; plane < w.planes; plane++)
    for (int64_t row = 0; row < w.out_height; row++, out += w.out_width) {
      Element *pixels = (Element *)image + (plane * w.height + row * w.stride) * w.width;
      FOR_VECTORS(w.out_width, {
        Vec v = adjoint ? load(out + i, n) / area : (Vec){0};
        for (int64_t y = 0; y < w.window_height; y++)
          for (int64_t x = 0; x < w.window_width; x++) {
            Element *first = pixels + y * w.width + i * w.stride + x;
            if (!adjoint)
              v += load_strided(first, w.stride, n);
            else
              for (int64_t lane = 0; lane < n; lane++) first[lane * w.stride] += v[lane];
          }
        if (!adjoint) store(out + i, n, v / area);
      });
    }
}
