/* A vector source: the accumulators of reduce_loops.h, made from one template for each accumulator.
 */
#include "ndarray/kernels/micro/reduce/reduce_loops.h"

#include <float.h>
#include <math.h>

#include "ndarray/kernels/simd/exponential.h"
#include "ndarray/kernels/simd/halves.h"
#include "ndarray/kernels/simd/lanes.h"

/* For the templates. Names end in the dtype, or in the kind and the dtype. */
#define TYPED(name) TARRY__ISA_EXPAND(name, DTYPE)
#define NAMED(name) TYPED(TARRY__ISA_EXPAND(name, KIND))
#define VECTOR TYPED(vector)
#define SIZE ((int64_t)sizeof(ELEMENT))
#define LANES (TARRY__VECTOR_BYTES / SIZE)
#define MOST_RANKED (TARRY__PARTIALS_BYTES / sizeof(tarry__ranked))
#define VECTORS_AT_ONCE 64 /* whose lanes are combined together */

/* For functions with hundreds of uses, each of which a sanitizer would take long to instrument. */
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SMALL_STEP __attribute__((noinline)) static
#endif
#endif
#ifndef SMALL_STEP
#define SMALL_STEP TARRY__INLINE
#endif

#if defined(__AVX512F__)
#define X86_NAME(name) _mm512_##name
#define X86_INTEGERS __m512i
#elif defined(__AVX2__)
#define X86_NAME(name) _mm256_##name
#define X86_INTEGERS __m256i
#endif

#define DTYPE u8
#define ELEMENT uint8_t
#define LOWEST 0
#define HIGHEST UINT8_MAX
#define ADDS 0
#define IS_FLOAT 0
#ifdef __AVX2__
#define X86(name) X86_NAME(name##_epu8)
#endif
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE i32
#define ELEMENT int32_t
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#define ADDS 0
#define IS_FLOAT 0
#ifdef __AVX2__
#define X86(name) X86_NAME(name##_epi32)
#endif
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE i64
#define ELEMENT int64_t
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#define ADDS 0
#define IS_FLOAT 0
#ifdef __AVX512F__
#define X86(name) X86_NAME(name##_epi64)
#endif
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE u64
#define ELEMENT uint64_t
#define LOWEST 0
#define HIGHEST UINT64_MAX
#define ADDS 1
#define IS_FLOAT 0
#ifdef __AVX512F__
#define X86(name) X86_NAME(name##_epu64)
#endif
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE f32
#define ELEMENT float
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define ADDS 1
#define IS_FLOAT 1
#define SLEEF TARRY__SLEEF_F32
#define X86(name) _mm512_##name##_ps
#define AVX512_IS_NUMBER(x) _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q)
#include "ndarray/kernels/micro/reduce/dtype_template.h"

#define DTYPE f64
#define ELEMENT double
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define ADDS 1
#define IS_FLOAT 1
#define SLEEF TARRY__SLEEF_F64
#define X86(name) _mm512_##name##_pd
#define AVX512_IS_NUMBER(x) _mm512_cmp_pd_mask(x, x, _CMP_ORD_Q)
#include "ndarray/kernels/micro/reduce/dtype_template.h"

const tarry__accumulator *const TARRY__ISA_NAME(tarry__accumulators)[TARRY__DTYPE_COUNT] = {
    [TARRY_U8] = &accumulator_u8,   [TARRY_I32] = &accumulator_i32, [TARRY_I64] = &accumulator_i64,
    [TARRY_U64] = &accumulator_u64, [TARRY_F32] = &accumulator_f32, [TARRY_F64] = &accumulator_f64,
};

TARRY__INLINE bits widen_bytes(const uint8_t *from, bool are_bools) {
#ifdef __AVX2__
    int64_t few = 0;
    memcpy(&few, from, TARRY__F64_LANES);
    __m128i bytes = _mm_cvtsi64_si128(few);
    return (bits)X86_NAME(cvtepu8_epi64)(are_bools ? _mm_min_epu8(bytes, _mm_set1_epi8(1)) : bytes);
#else
    return are_bools ? (bits){from[0] != 0, from[1] != 0} : (bits){from[0], from[1]};
#endif
}

TARRY__INLINE bits widen_i32(const int32_t *from) {
#if defined(__AVX512F__)
    return (bits)_mm512_cvtepi32_epi64(_mm256_loadu_si256((const void *)from));
#elif defined(__AVX2__)
    return (bits)_mm256_cvtepi32_epi64(_mm_loadu_si128((const void *)from));
#else
    return (bits)(tarry__vi64){from[0], from[1]};
#endif
}

#define DTYPE u64
#define ELEMENT uint64_t

#define KIND sum_bool
#define STORED uint8_t
#define WIDEN(from) widen_bytes(from, true)
#include "ndarray/kernels/micro/reduce/widening_template.h"

#define KIND sum_u8
#define STORED uint8_t
#define WIDEN(from) widen_bytes(from, false)
#include "ndarray/kernels/micro/reduce/widening_template.h"

#define KIND sum_i32
#define STORED int32_t
#define WIDEN(from) widen_i32(from)
#include "ndarray/kernels/micro/reduce/widening_template.h"

#undef DTYPE
#undef ELEMENT
#define DTYPE f32
#define ELEMENT float

#define KIND sum_f16
#define STORED uint16_t
#define WIDEN(from) tarry__load_f16(from)
#include "ndarray/kernels/micro/reduce/widening_template.h"

#define KIND sum_bf16
#define STORED uint16_t
#define WIDEN(from) tarry__load_bf16(from)
#include "ndarray/kernels/micro/reduce/widening_template.h"

const tarry__reduce_kernel TARRY__ISA_NAME(tarry__widening_sums)[TARRY__DTYPE_COUNT] = {
    [TARRY_BOOL] = {rows_sum_bool_u64, columns_sum_bool_u64, merge_sum_u64},
    [TARRY_U8] = {rows_sum_u8_u64, columns_sum_u8_u64, merge_sum_u64},
    [TARRY_I32] = {rows_sum_i32_u64, columns_sum_i32_u64, merge_sum_u64},
    [TARRY_F16] = {rows_sum_f16_f32, columns_sum_f16_f32, merge_sum_f32},
    [TARRY_BF16] = {rows_sum_bf16_f32, columns_sum_bf16_f32, merge_sum_f32},
};

TARRY__INLINE vector_f64 widen_f32(const float *from) {
#if defined(__AVX512F__)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return (vector_f64){from[0], from[1]};
#endif
}

#undef DTYPE
#undef ELEMENT
#define DTYPE f64
#define ELEMENT double

#define KIND product_f32
#define STORED float
#define WIDEN(from) widen_f32(from)
#define IDENTITY 1
#define COMBINE(a, b) times_f64(a, b)
#include "ndarray/kernels/micro/reduce/widening_template.h"

typedef struct {
    vector_f64 fractions, least; /* the least size of a factor */
    bits fields, strays;
} split_product;

/* A zero counts by its sign, and shows in `least`. */
TARRY__INLINE void take_factors(split_product *product, vector_f64 factors) {
    const vector_f64 size = tarry__magnitude_f64(factors), infinity = splat_f64(INFINITY);
    product->fractions *= (vector_f64)(((bits)factors & ~(bits)infinity) | (bits)splat_f64(1));
    product->least = tarry__at_most_f64(product->least, size);
    product->fields += (bits)size >> 52;
    product->strays |= ~(bits)(size < infinity) | ((bits)(size < DBL_MIN) & (bits)size);
}

static double multiply_apart(const double *factors, int64_t count, int64_t *exponent) {
    const vector_f64 ones = splat_f64(1);
    split_product lanes = {.fractions = ones, .least = ones};
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        take_factors(&lanes, tarry__load_f64(factors + at));
    if (at < count) {
        const vector_f64 few = load_f64(factors + at, count - at);
        take_factors(&lanes, select_f64(first_bytes((count - at) * SIZE), few, ones));
        at += LANES;
    }
    if (tarry__any_lane((tarry__vi64)lanes.strays))
        return NAN;
    double product = tarry__any_lane(lanes.least == 0) ? 0 : 1;
    *exponent = -1023 * at;
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        product *= lanes.fractions[lane];
        *exponent += (int64_t)lanes.fields[lane];
    }
    return product;
}

const tarry__factor_loops TARRY__ISA_NAME(tarry__factors) = {
    {rows_product_f32_f64, columns_product_f32_f64, merge_product_f64}, multiply_apart};
