/* The vector loops of integers and bools, and those that only move bits. */
#include "ndarray/kernels/micro/map/integer_loops.h"

#include "ndarray/kernels/micro/map/loop_define.h"

#define INT int8_t
#define UINT uint8_t
#define NAME(name) name##_8
#include "ndarray/kernels/micro/map/integer_template.h"

#define INT int16_t
#define UINT uint16_t
#define NAME(name) name##_16
#include "ndarray/kernels/micro/map/integer_template.h"

#define INT int32_t
#define UINT uint32_t
#define NAME(name) name##_32
#include "ndarray/kernels/micro/map/integer_template.h"

#define INT int64_t
#define UINT uint64_t
#define NAME(name) name##_64
#include "ndarray/kernels/micro/map/integer_template.h"

/* The bits of a complex128. */
typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));

static void identity_128(void *result, const void *const *operands, int64_t count) {
    identity_64(result, operands, 2 * count);
}

static void where_128(void *result, const void *const *operands, int64_t count) {
    const uint8_t *conditions = operands[0];
    const pair *yes = operands[1], *no = operands[2];
    for (int64_t i = 0; i < count; i++)
        ((pair *)result)[i] = no[i] ^ ((yes[i] ^ no[i]) & -(uint64_t)(conditions[i] != 0));
}

TARRY__UNARY(identity_bool, uint8_t, uint8_t, a != 0)
TARRY__UNARY(not_bool, uint8_t, uint8_t, a == 0)
TARRY__BINARY(and_bool, uint8_t, uint8_t, (a != 0) & (b != 0))
TARRY__BINARY(or_bool, uint8_t, uint8_t, (a | b) != 0)
TARRY__BINARY(xor_bool, uint8_t, uint8_t, (a != 0) ^ (b != 0))
TARRY__BINARY(equal_bool, uint8_t, uint8_t, (a == 0) ^ (b != 0))
TARRY__BINARY(less_bool, uint8_t, uint8_t, (a == 0) & (b != 0))
TARRY__BINARY(less_equal_bool, uint8_t, uint8_t, (a == 0) | (b != 0))
TARRY__TERNARY(where_bool, uint8_t, uint8_t, (a ? b : c) != 0)
TARRY__TERNARY(clip_bool, uint8_t, uint8_t, ((a | b) != 0) & (c != 0))

/* Both are read as int64, so a uint64 that looks negative is above all of the other's values. */
TARRY__BINARY(mixed_equal, uint8_t, int64_t, (a >= 0) & (a == b))
TARRY__BINARY(mixed_not_equal, uint8_t, int64_t, (a < 0) | (a != b))
TARRY__BINARY(less_i64_u64, uint8_t, int64_t, ((a | b) < 0) | (a < b))
TARRY__BINARY(less_u64_i64, uint8_t, int64_t, (a >= 0) & (a < b))
TARRY__BINARY(less_equal_i64_u64, uint8_t, int64_t, ((a | b) < 0) | (a <= b))
TARRY__BINARY(less_equal_u64_i64, uint8_t, int64_t, (a >= 0) & (a <= b))

#define FLOATS_AS_BITS(function, name)                                                             \
    [function][TARRY_F16] = name##_16, [function][TARRY_BF16] = name##_16,                         \
    [function][TARRY_F32] = name##_32, [function][TARRY_F64] = name##_64

const tarry__loop_table TARRY__ISA_NAME(tarry__integer_loops) = {
    FLOATS_AS_BITS(TARRY__FN_IDENTITY, identity),
    FLOATS_AS_BITS(TARRY__FN_WHERE, where),
    [TARRY__FN_IDENTITY][TARRY_C64] = identity_64,
    [TARRY__FN_IDENTITY][TARRY_C128] = identity_128,
    [TARRY__FN_WHERE][TARRY_C64] = where_64,
    [TARRY__FN_WHERE][TARRY_C128] = where_128,
    TARRY__INTEGERS(TARRY__FN_IDENTITY, identity),
    TARRY__INTEGERS(TARRY__FN_WHERE, where),
    TARRY__INTEGERS(TARRY__FN_ADD, add),
    TARRY__INTEGERS(TARRY__FN_SUBTRACT, subtract),
    TARRY__INTEGERS(TARRY__FN_MULTIPLY, multiply),
    TARRY__INTEGERS(TARRY__FN_NEGATIVE, negative),
    TARRY__INTEGERS(TARRY__FN_SQUARE, square),
    TARRY__INTEGERS(TARRY__FN_AND, and),
    TARRY__INTEGERS(TARRY__FN_OR, or),
    TARRY__INTEGERS(TARRY__FN_XOR, xor),
    TARRY__INTEGERS(TARRY__FN_INVERT, invert),
    TARRY__INTEGERS(TARRY__FN_LEFT_SHIFT, left_shift),
    TARRY__INTEGERS(TARRY__FN_EQUAL, equal),
    TARRY__INTEGERS(TARRY__FN_NOT_EQUAL, not_equal),
    TARRY__INTEGERS(TARRY__FN_FLOOR, identity),
    TARRY__INTEGERS(TARRY__FN_CEIL, identity),
    TARRY__INTEGERS(TARRY__FN_TRUNC, identity),
    TARRY__INTEGERS(TARRY__FN_ROUND, identity),
    TARRY__EACH_SIGN(TARRY__FN_SIGN, sign),
    TARRY__EACH_SIGN(TARRY__FN_MAXIMUM, maximum),
    TARRY__EACH_SIGN(TARRY__FN_MINIMUM, minimum),
    TARRY__EACH_SIGN(TARRY__FN_CLIP, clip),
    TARRY__EACH_SIGN(TARRY__FN_RIGHT_SHIFT, right_shift),
    TARRY__EACH_SIGN(TARRY__FN_LESS, less),
    TARRY__EACH_SIGN(TARRY__FN_LESS_EQUAL, less_equal),
    TARRY__SIGNED(TARRY__FN_ABS, abs),
    TARRY__UNSIGNED(TARRY__FN_ABS, identity),
    TARRY__SIGNED(TARRY__FN_RELU, relu),
    TARRY__UNSIGNED(TARRY__FN_RELU, identity),
    [TARRY__FN_IDENTITY][TARRY_BOOL] = identity_bool,
    [TARRY__FN_WHERE][TARRY_BOOL] = where_bool,
    [TARRY__FN_ADD][TARRY_BOOL] = or_bool,
    [TARRY__FN_MULTIPLY][TARRY_BOOL] = and_bool,
    [TARRY__FN_ABS][TARRY_BOOL] = identity_bool,
    [TARRY__FN_MAXIMUM][TARRY_BOOL] = or_bool,
    [TARRY__FN_MINIMUM][TARRY_BOOL] = and_bool,
    [TARRY__FN_CLIP][TARRY_BOOL] = clip_bool,
    [TARRY__FN_AND][TARRY_BOOL] = and_bool,
    [TARRY__FN_OR][TARRY_BOOL] = or_bool,
    [TARRY__FN_XOR][TARRY_BOOL] = xor_bool,
    [TARRY__FN_INVERT][TARRY_BOOL] = not_bool,
    [TARRY__FN_FLOOR][TARRY_BOOL] = identity_bool,
    [TARRY__FN_CEIL][TARRY_BOOL] = identity_bool,
    [TARRY__FN_TRUNC][TARRY_BOOL] = identity_bool,
    [TARRY__FN_ROUND][TARRY_BOOL] = identity_bool,
    [TARRY__FN_EQUAL][TARRY_BOOL] = equal_bool,
    [TARRY__FN_NOT_EQUAL][TARRY_BOOL] = xor_bool,
    [TARRY__FN_LESS][TARRY_BOOL] = less_bool,
    [TARRY__FN_LESS_EQUAL][TARRY_BOOL] = less_equal_bool,
    [TARRY__FN_MIXED_EQUAL] = {[TARRY_I64] = mixed_equal, [TARRY_U64] = mixed_equal},
    [TARRY__FN_MIXED_NOT_EQUAL] = {[TARRY_I64] = mixed_not_equal, [TARRY_U64] = mixed_not_equal},
    [TARRY__FN_MIXED_LESS] = {[TARRY_I64] = less_i64_u64, [TARRY_U64] = less_u64_i64},
    [TARRY__FN_MIXED_LESS_EQUAL] =
        {[TARRY_I64] = less_equal_i64_u64, [TARRY_U64] = less_equal_u64_i64},
};
