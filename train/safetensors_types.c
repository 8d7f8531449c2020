/* The element types of safetensors files. */
#include "train/safetensors.h"

#include <string.h>

static float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* A sign, 5 bits of exponent with a bias of 15, and 10 of fraction. */
static float float_of_half(uint32_t half) {
  uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
  uint32_t rebiased = exponent == 31 ? 255 : exponent + 127 - 15;
  float magnitude =
      exponent ? float_of_bits(rebiased << 23 | fraction << 13) : (float)fraction * 0x1p-24F;
  return half >> 15 ? -magnitude : magnitude;
}

#define WIDEN(name, From, To, formula)                             \
  static bool name(int64_t count, void *out, const void *stored) { \
    for (int64_t i = 0; i < count; i++) {                          \
      From x = ((const From *)stored)[i];                          \
      ((To *)out)[i] = (To)(formula);                              \
    }                                                              \
    return true;                                                   \
  }

WIDEN(from_f16, uint16_t, float, float_of_half(x))
WIDEN(from_bf16, uint16_t, float, float_of_bits((uint32_t)x << 16))
WIDEN(from_i32, int32_t, int64_t, x)
WIDEN(from_i16, int16_t, int64_t, x)
WIDEN(from_i8, int8_t, int64_t, x)
WIDEN(from_u32, uint32_t, int64_t, x)
WIDEN(from_u16, uint16_t, int64_t, x)
WIDEN(from_u8, uint8_t, int64_t, x)
WIDEN(from_bool, uint8_t, uint8_t, x != 0)

static bool from_u64(int64_t count, void *out, const void *stored) {
  for (int64_t i = 0; i < count; i++)
    if ((((int64_t *)out)[i] = ((const int64_t *)stored)[i]) < 0) return false;
  return true;
}

static const StoredType types[] = {
    [GB_F32] = {"F32", 4, GB_F32}, [GB_F64] = {"F64", 8, GB_F64},
    [GB_I64] = {"I64", 8, GB_I64}, [GB_BOOL] = {"BOOL", 1, GB_BOOL, from_bool},
    {"F16", 2, GB_F32, from_f16},  {"BF16", 2, GB_F32, from_bf16},
    {"I32", 4, GB_I64, from_i32},  {"I16", 2, GB_I64, from_i16},
    {"I8", 1, GB_I64, from_i8},    {"U64", 8, GB_I64, from_u64},
    {"U32", 4, GB_I64, from_u32},  {"U16", 2, GB_I64, from_u16},
    {"U8", 1, GB_I64, from_u8},
};

const StoredType *stored_type_of(gb_dtype dtype) { return &types[dtype]; }

const StoredType *stored_type_named(const char *name) {
  for (int i = 0; i < COUNT_OF(types); i++)
    if (strcmp(types[i].name, name) == 0) return &types[i];
  return NULL;
}
