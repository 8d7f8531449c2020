/* Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
 * An element depends only on the key and its position, so not on the thread count or vector width.
 */
#pragma once

#include "tensor/kernels/maths.h"

enum { WORD_LANES = VECTOR_BYTES / 4, COUNTERS = RANDOM_BLOCK };

typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES)));

/* Encrypts `count` counters from `first`, which is a multiple of it, into two words each. */
ALWAYS_INLINE void threefry(uint64_t key, uint64_t first, int count, uint32_t *low,
                            uint32_t *high) {
  static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t keys[3] = {(uint32_t)key, key >> 32, 0x1bd11bda ^ (uint32_t)key ^ (key >> 32)};
  Words lane;
  for (int i = 0; i < WORD_LANES; i++) lane[i] = (uint32_t)i;
  Words a[COUNTERS / WORD_LANES], b[COUNTERS / WORD_LANES];
  int vectors = count / WORD_LANES;
  for (int v = 0; v < vectors; v++) {
    a[v] = lane + ((uint32_t)first + (uint32_t)(v * WORD_LANES) + keys[0]);
    b[v] = (Words){0} + ((uint32_t)(first >> 32) + keys[1]);
  }
#pragma GCC unroll 20
  for (uint32_t round = 0; round < 20; round++)
    for (int v = 0; v < vectors; v++) {
      a[v] += b[v];
      b[v] = (b[v] << rotations[round % 8] | b[v] >> (32 - rotations[round % 8])) ^ a[v];
      if (round % 4 != 3) continue;
      uint32_t injection = round / 4 + 1;
      a[v] += keys[injection % 3];
      b[v] += keys[(injection + 1) % 3] + injection;
    }
  memcpy(low, a, (size_t)count * sizeof *low);
  memcpy(high, b, (size_t)count * sizeof *high);
}

/* RANDOM_BLOCK values in [0, 1), each with a full mantissa of random bits. */
ALWAYS_INLINE void uniform_block(uint64_t key, uint64_t first, Element *out) {
  uint32_t words[2 * COUNTERS];
#ifdef ELEMENT_f32
  threefry(key, first, COUNTERS / 2, words, words + COUNTERS / 2);
  for (int i = 0; i < RANDOM_BLOCK; i++) out[i] = (float)(int32_t)(words[i] >> 8) * 0x1p-24F;
#else
  threefry(key, first, COUNTERS, words, words + COUNTERS);
  for (int i = 0; i < RANDOM_BLOCK; i++)
    out[i] = (int32_t)(words[i] >> 6) * 0x1p-26 + (int32_t)(words[COUNTERS + i] >> 5) * 0x1p-53;
#endif
}

/* Box-Muller: the halves of the block give radii and angles. */
ALWAYS_INLINE void make_normal(Element *block) {
  Element *other = block + RANDOM_BLOCK / 2;
  for (int i = 0; i < RANDOM_BLOCK / 2; i += LANES) {
    Vec radius = vsqrt(-2 * vlog(1 - load(block + i, LANES)));
    Vec angle = CONSTANT(2 * M_PI) * load(other + i, LANES);
    store(block + i, LANES, radius * vcos(angle));
    store(other + i, LANES, radius * vsin(angle));
  }
}

static void random_fill(bool normal, uint64_t key, uint64_t first, int64_t count, void *out) {
  for (int64_t done = 0; done < count; done += RANDOM_BLOCK) {
    Element partial[RANDOM_BLOCK];
    Element *block = count - done >= RANDOM_BLOCK ? (Element *)out + done : partial;
    uniform_block(key, first + (uint64_t)done, block);
    if (normal) make_normal(block);
    if (block == partial)
      memcpy((Element *)out + done, partial, (size_t)(count - done) * sizeof(Element));
  }
}
