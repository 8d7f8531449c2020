/* Compiled once for each element type and instruction set; TABLE names the result. */
#include "tensor/kernels/convert.h"
#include "tensor/kernels/map.h"
#include "tensor/kernels/reduce.h"

#if IS_FLOAT
#include "tensor/kernels/norm.h"
#include "tensor/kernels/optimisers.h"
#include "tensor/kernels/product.h"
#include "tensor/kernels/random.h"
#include "tensor/kernels/softmax.h"
#include "tensor/kernels/windows.h"
#endif

#define MAP(name, inputs, cost, formula) [KERNEL_##name] = map_##name,
#if IS_FLOAT
#define FLOAT_MAP MAP
#else
#define FLOAT_MAP(...)
#endif

const Kernels TABLE = {
#if defined(ELEMENT_f32)
    .convert = {copy_elements, convert_f64, convert_i64, convert_bool},
#elif defined(ELEMENT_f64)
    .convert = {convert_f32, copy_elements, convert_i64, convert_bool},
#else
    .convert = {convert_f32, convert_f64, convert_i64, convert_bool},
#endif
    .map =
        {
#include "tensor/kernels/formulas.h"
        },
    .reduce_rows = reduce_rows,
    .reduce_columns = reduce_columns,
#if IS_FLOAT
    .scan = scan,
    .multiply = multiply,
    .softmax = softmax,
    .softmax_backward = softmax_backward,
    .masked_softmax = masked_softmax,
    .norm = norm,
    .norm_backward = norm_backward,
    .unfold = unfold,
    .fold = fold,
    .max_pool = max_pool,
    .average_pool = average_pool,
    .random = random_fill,
    .adamw = adamw,
    .sgd = sgd,
#endif
};
