#include "tensor/kernels.h"

#define DECLARE(tier)                                                                    \
  extern const Kernels kernels_##tier##_f32, kernels_##tier##_f64, kernels_##tier##_i64, \
      kernels_##tier##_u8
#define TABLES(tier) \
  { &kernels_##tier##_f32, &kernels_##tier##_f64, &kernels_##tier##_i64, &kernels_##tier##_u8 }

DECLARE(baseline);
DECLARE(avx2);
DECLARE(avx512);

const Kernels *const kernel_tables[][DTYPE_COUNT] = {TABLES(baseline), TABLES(avx2),
                                                     TABLES(avx512)};

const uint8_t kernel_costs[] = {
#define MAP(name, inputs, cost, formula) cost,
#define FLOAT_MAP MAP
#include "tensor/kernels/formulas.h"
};
