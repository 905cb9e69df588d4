/* Dense casts to and from float32, float64 and int64, which all other casts go through. */
#include "ndarray/kernels/micro/map/cast_loops.h"

#include <math.h>

#include "ndarray/kernels/base/half.h"
#include "ndarray/kernels/micro/map/loop_define.h"
#include "ndarray/kernels/simd/halves.h"
#include "ndarray/kernels/simd/real.h"

/* Rounds to odd, at 13 digits: an inexact result gets its last bit set. That keeps it off the ties
 * of a 16-bit type, so that rounding again gives what rounding once would have. Wherever that type
 * gives neither 0 nor an infinity, a float holds those digits. */
TARRY__INLINE float odd_from_f64(double value) {
    const uint64_t lost = (UINT64_C(1) << 40) - 1;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits | ((bits & lost) + lost)) & ~lost;
    memcpy(&value, &bits, sizeof value);
    return (float)value;
}

TARRY__INLINE float odd_from_u64(uint64_t value) {
    uint64_t sticky = (value | ((value & 0x7ff) + 0x7ff)) & ~UINT64_C(0x7ff);
    return odd_from_f64((double)(value >> 53 ? sticky : value));
}

TARRY__INLINE float odd_from_i64(int64_t value) {
    return value < 0 ? -odd_from_u64(-(uint64_t)value) : odd_from_u64((uint64_t)value);
}

#ifdef __F16C__
static void f16_to_f32(void *result, const void *const *operands, int64_t count) {
    const uint16_t *from = operands[0];
    for (int64_t i = 0; i < count; i += TARRY__F32_LANES)
        tarry__store_f32((float *)result + i, tarry__load_f16(from + i));
}

static void f32_to_f16(void *result, const void *const *operands, int64_t count) {
    const float *from = operands[0];
    for (int64_t i = 0; i < count; i += TARRY__F32_LANES)
        tarry__store_f16((uint16_t *)result + i, tarry__load_f32(from + i));
}

static void f64_to_f16(void *result, const void *const *operands, int64_t count) {
    const double *from = operands[0];
    for (int64_t i = 0; i < count; i += TARRY__F32_LANES) {
        float odd[TARRY__F32_LANES];
#pragma GCC unroll 1
        for (int lane = 0; lane < TARRY__F32_LANES; lane++)
            odd[lane] = odd_from_f64(from[i + lane]);
        tarry__store_f16((uint16_t *)result + i, tarry__load_f32(odd));
    }
}
#else
TARRY__UNARY(f64_to_f16, uint16_t, double, tarry__f32_to_f16(odd_from_f64(a)))
TARRY__UNARY(f16_to_f32, float, uint16_t, tarry__f16_to_f32(a))
TARRY__UNARY(f32_to_f16, uint16_t, float, tarry__f32_to_f16(a))
#endif

TARRY__UNARY(bf16_to_f32, float, uint16_t, tarry__bf16_to_f32(a))
TARRY__UNARY(f32_to_bf16, uint16_t, float, tarry__f32_to_bf16(a))
TARRY__UNARY(f64_to_bf16, uint16_t, double, tarry__f32_to_bf16(odd_from_f64(a)))
TARRY__UNARY(i64_to_bf16, uint16_t, int64_t, tarry__f32_to_bf16(odd_from_i64(a)))
TARRY__UNARY(u64_to_bf16, uint16_t, uint64_t, tarry__f32_to_bf16(odd_from_u64(a)))
TARRY__UNARY(f32_to_f64, double, float, a)
TARRY__UNARY(f64_to_f32, float, double, a)

TARRY__UNARY(bool_to_f32, float, uint8_t, (int32_t)(a != 0))
TARRY__UNARY(bool_to_f64, double, uint8_t, (int32_t)(a != 0))
TARRY__UNARY(f32_to_bool, uint8_t, float, a != 0)
TARRY__UNARY(f64_to_bool, uint8_t, double, a != 0)
TARRY__UNARY(i64_to_bool, uint8_t, int64_t, a != 0)
TARRY__UNARY(u8_to_bool, uint8_t, uint8_t, a != 0)

TARRY__UNARY(bool_to_i64, int64_t, uint8_t, a != 0)
TARRY__UNARY(i8_to_i64, int64_t, int8_t, a) /* NOLINT(bugprone-signed-char-misuse) */
TARRY__UNARY(i16_to_i64, int64_t, int16_t, a)
TARRY__UNARY(i32_to_i64, int64_t, int32_t, a)
TARRY__UNARY(u8_to_i64, int64_t, uint8_t, a)
TARRY__UNARY(u16_to_i64, int64_t, uint16_t, a)
TARRY__UNARY(u32_to_i64, int64_t, uint32_t, a)
TARRY__UNARY(i64_to_u8, uint8_t, int64_t, a)
TARRY__UNARY(i64_to_u16, uint16_t, int64_t, a)
TARRY__UNARY(i64_to_u32, uint32_t, int64_t, a)

/* Only a value within the range is converted, and a NaN is on neither side of it. `high` may round
 * up as a float, but nothing lies between the two. */
#define SATURATE(type, real, low, high)                                                            \
    ((type)(((a > (real)(low)) & (a < (real)(high))) ? a : 0) | (a <= (real)(low) ? (low) : 0) |   \
     (a >= (real)(high) ? (high) : 0))

#define INTEGER_LOOPS(name, type, low, high)                                                       \
    TARRY__UNARY(name##_to_f32, float, type, a)                                                    \
    TARRY__UNARY(name##_to_f64, double, type, a)                                                   \
    TARRY__UNARY(f32_to_##name, type, float, SATURATE(type, float, low, high))                     \
    TARRY__UNARY(f64_to_##name, type, double, SATURATE(type, double, low, high))

INTEGER_LOOPS(i8, int8_t, INT8_MIN, INT8_MAX)
INTEGER_LOOPS(i16, int16_t, INT16_MIN, INT16_MAX)
INTEGER_LOOPS(u8, uint8_t, 0, UINT8_MAX)
INTEGER_LOOPS(u16, uint16_t, 0, UINT16_MAX)
INTEGER_LOOPS(u32, uint32_t, 0, UINT32_MAX)
INTEGER_LOOPS(u64, uint64_t, 0, UINT64_MAX)

TARRY__UNARY(i32_to_f32, float, int32_t, a)
TARRY__UNARY(i32_to_f64, double, int32_t, a)
TARRY__UNARY(f32_to_i32, int32_t, float, SATURATE(int32_t, float, INT32_MIN, INT32_MAX))
TARRY__UNARY(i64_to_f32, float, int64_t, a)

/* A double holds both limits exactly. */
static void f64_to_i32(void *result, const void *const *operands, int64_t count) {
    typedef int32_t narrow __attribute__((vector_size(TARRY__VECTOR_BYTES / 2)));
    for (int64_t i = 0; i < count; i += TARRY__F64_LANES) {
        tarry__vf64 x = tarry__load_f64((const double *)operands[0] + i);
        x = tarry__at_most_f64(tarry__keep_f64(~tarry__is_nan_f64(x), x),
                               tarry__splat_f64(INT32_MAX));
        narrow whole =
            __builtin_convertvector(tarry__at_least_f64(x, tarry__splat_f64(INT32_MIN)), narrow);
        memcpy((int32_t *)result + i, &whole, sizeof whole);
    }
}

#if defined(__AVX2__) && !defined(__AVX512DQ__)
/* AVX2 cannot convert 64-bit integers, but a small one is the low bits of a double that has the
 * rounder added. */
TARRY__INLINE void store_as_i64(int64_t *to, tarry__vf64 x) {
    const tarry__vf64 rounder = tarry__splat_f64(tarry__rounder_f64);
    tarry__vi64 whole =
        (tarry__vi64)((tarry__vu64)(tarry__trunc_f64(x) + rounder) - (tarry__vu64)rounder);
    if (tarry__any_lane(~(tarry__magnitude_f64(x) < 0x1p51))) {
        for (int lane = 0; lane < TARRY__F64_LANES; lane++) {
            const double a = x[lane];
            whole[lane] = SATURATE(int64_t, double, INT64_MIN, INT64_MAX);
        }
    }
    memcpy(to, &whole, sizeof whole);
}

static void f32_to_i64(void *result, const void *const *operands, int64_t count) {
    const float *from = operands[0];
    for (int64_t i = 0; i < count; i += TARRY__F64_LANES)
        store_as_i64((int64_t *)result + i, _mm256_cvtps_pd(_mm_loadu_ps(from + i)));
}

static void f64_to_i64(void *result, const void *const *operands, int64_t count) {
    const double *from = operands[0];
    for (int64_t i = 0; i < count; i += TARRY__F64_LANES)
        store_as_i64((int64_t *)result + i, tarry__load_f64(from + i));
}

/* Each half is the low bits of a double, the high one with 2^63 added. Only their sum rounds. */
static void i64_to_f64(void *result, const void *const *operands, int64_t count) {
    const tarry__vu64 low_base = (tarry__vu64)tarry__splat_f64(0x1p52);
    const tarry__vu64 high_base = (tarry__vu64)tarry__splat_f64(0x1p84 + 0x1p63);
    for (int64_t i = 0; i < count; i += TARRY__F64_LANES) {
        tarry__vu64 x;
        memcpy(&x, (const int64_t *)operands[0] + i, sizeof x);
        tarry__vf64 high = (tarry__vf64)(x >> 32 ^ high_base) - (0x1p84 + 0x1p63 + 0x1p52);
        tarry__store_f64((double *)result + i, high + (tarry__vf64)((x & UINT32_MAX) | low_base));
    }
}
#else
TARRY__UNARY(f32_to_i64, int64_t, float, SATURATE(int64_t, float, INT64_MIN, INT64_MAX))
TARRY__UNARY(f64_to_i64, int64_t, double, SATURATE(int64_t, double, INT64_MIN, INT64_MAX))
TARRY__UNARY(i64_to_f64, double, int64_t, a)
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define TO_COMPLEX(name, part, type)                                                               \
    static void name(void *result, const void *const *operands, int64_t count) {                   \
        const type *from = operands[0];                                                            \
        count = tarry__whole_strips(count, sizeof(part), sizeof(type));                            \
        TARRY__INDEPENDENT for (int64_t i = 0; i < count; i++) {                                   \
            ((part *)result)[2 * i] = (part)from[i];                                               \
            ((part *)result)[2 * i + 1] = 0;                                                       \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

TO_COMPLEX(f32_to_c64, float, float)
TO_COMPLEX(f64_to_c64, float, double)
TO_COMPLEX(f32_to_c128, double, float)
TO_COMPLEX(f64_to_c128, double, double)

TARRY__UNARY(c64_to_f32, float, tarry__parts_f32, a.real)
TARRY__UNARY(c128_to_f64, double, tarry__parts_f64, a.real)
TARRY__UNARY(c64_to_bool, uint8_t, tarry__parts_f32, (a.real != 0) | (a.imag != 0))
TARRY__UNARY(c128_to_bool, uint8_t, tarry__parts_f64, (a.real != 0) | (a.imag != 0))

static void c64_to_c128(void *result, const void *const *operands, int64_t count) {
    f32_to_f64(result, operands, 2 * count);
}

static void c128_to_c64(void *result, const void *const *operands, int64_t count) {
    f64_to_f32(result, operands, 2 * count);
}

#define WITH_FLOATS(dtype, name)                                                                   \
    [dtype][TARRY_F32] = name##_to_f32, [dtype][TARRY_F64] = name##_to_f64,                        \
    [TARRY_F32][dtype] = f32_to_##name, [TARRY_F64][dtype] = f64_to_##name

#define WITH_INT64(dtype, widen, narrow)                                                           \
    [dtype][TARRY_I64] = (widen), [dtype][TARRY_U64] = (widen), [TARRY_I64][dtype] = (narrow),     \
    [TARRY_U64][dtype] = (narrow)

const tarry__cast_table TARRY__ISA_NAME(tarry__casts) = {
    WITH_FLOATS(TARRY_BOOL, bool),
    WITH_FLOATS(TARRY_I8, i8),
    WITH_FLOATS(TARRY_I16, i16),
    WITH_FLOATS(TARRY_I32, i32),
    WITH_FLOATS(TARRY_I64, i64),
    WITH_FLOATS(TARRY_U8, u8),
    WITH_FLOATS(TARRY_U16, u16),
    WITH_FLOATS(TARRY_U32, u32),
    WITH_FLOATS(TARRY_U64, u64),
    WITH_INT64(TARRY_BOOL, bool_to_i64, i64_to_bool),
    WITH_INT64(TARRY_I8, i8_to_i64, i64_to_u8),
    WITH_INT64(TARRY_I16, i16_to_i64, i64_to_u16),
    WITH_INT64(TARRY_I32, i32_to_i64, i64_to_u32),
    WITH_INT64(TARRY_U8, u8_to_i64, i64_to_u8),
    WITH_INT64(TARRY_U16, u16_to_i64, i64_to_u16),
    WITH_INT64(TARRY_U32, u32_to_i64, i64_to_u32),
    [TARRY_BOOL][TARRY_BOOL] = u8_to_bool,
    [TARRY_BOOL][TARRY_I8] = u8_to_bool,
    [TARRY_BOOL][TARRY_U8] = u8_to_bool,
    [TARRY_I8][TARRY_BOOL] = u8_to_bool,
    [TARRY_U8][TARRY_BOOL] = u8_to_bool,
    [TARRY_F16][TARRY_F32] = f16_to_f32,
    [TARRY_BF16][TARRY_F32] = bf16_to_f32,
    [TARRY_F64][TARRY_F32] = f64_to_f32,
    [TARRY_F32][TARRY_F64] = f32_to_f64,
    [TARRY_F32][TARRY_F16] = f32_to_f16,
    [TARRY_F64][TARRY_F16] = f64_to_f16,
    [TARRY_F32][TARRY_BF16] = f32_to_bf16,
    [TARRY_F64][TARRY_BF16] = f64_to_bf16,
    [TARRY_I64][TARRY_BF16] = i64_to_bf16,
    [TARRY_U64][TARRY_BF16] = u64_to_bf16,
    [TARRY_F32][TARRY_C64] = f32_to_c64,
    [TARRY_F64][TARRY_C64] = f64_to_c64,
    [TARRY_F32][TARRY_C128] = f32_to_c128,
    [TARRY_F64][TARRY_C128] = f64_to_c128,
    [TARRY_C64][TARRY_F32] = c64_to_f32,
    [TARRY_C128][TARRY_F64] = c128_to_f64,
    [TARRY_C64][TARRY_BOOL] = c64_to_bool,
    [TARRY_C128][TARRY_BOOL] = c128_to_bool,
    [TARRY_C64][TARRY_C128] = c64_to_c128,
    [TARRY_C128][TARRY_C64] = c128_to_c64,
};
