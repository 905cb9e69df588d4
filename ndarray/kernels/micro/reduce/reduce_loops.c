/* A vector source: the accumulators of reduce_loops.h, made from one template for each accumulator.
 */
#include "ndarray/kernels/micro/reduce/reduce_loops.h"

#include <math.h>

#include "ndarray/kernels/simd/exponential.h"
#include "ndarray/kernels/simd/lanes.h"

/* For the templates. Names end in the dtype, or in the kind and the dtype. */
#define TYPED(name) TARRY__ISA_EXPAND(name, DTYPE)
#define NAMED(name) TYPED(TARRY__ISA_EXPAND(name, KIND))
#define VECTOR TYPED(vector)
#define SIZE ((int64_t)sizeof(ELEMENT))
#define LANES (TARRY__VECTOR_BYTES / SIZE)
#define MOST_RANKED (TARRY__PARTIALS_BYTES / sizeof(tarry__ranked))

#define DTYPE u8
#define ELEMENT uint8_t
#define LOWEST 0
#define HIGHEST UINT8_MAX
#define ADDS 0
#define IS_FLOAT 0
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE i32
#define ELEMENT int32_t
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#define ADDS 0
#define IS_FLOAT 0
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE i64
#define ELEMENT int64_t
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#define ADDS 0
#define IS_FLOAT 0
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE u64
#define ELEMENT uint64_t
#define LOWEST 0
#define HIGHEST UINT64_MAX
#define ADDS 1
#define IS_FLOAT 0
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE f32
#define ELEMENT float
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define ADDS 1
#define IS_FLOAT 1
#define SLEEF TARRY__SLEEF_F32
#define AVX512(name) _mm512_##name##_ps
#define AVX512_IS_NUMBER(x) _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q)
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE f64
#define ELEMENT double
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define ADDS 1
#define IS_FLOAT 1
#define SLEEF TARRY__SLEEF_F64
#define AVX512(name) _mm512_##name##_pd
#define AVX512_IS_NUMBER(x) _mm512_cmp_pd_mask(x, x, _CMP_ORD_Q)
#include "ndarray/kernels/micro/reduce/dtype_template.h"

const tarry__accumulator *const TARRY__ISA_NAME(tarry__accumulators)[TARRY__DTYPE_COUNT] = {
    [TARRY_U8] = &accumulator_u8,   [TARRY_I32] = &accumulator_i32, [TARRY_I64] = &accumulator_i64,
    [TARRY_U64] = &accumulator_u64, [TARRY_F32] = &accumulator_f32, [TARRY_F64] = &accumulator_f64,
};
