/* A template for division_loops.c: the loops for one width of integer. INT and UINT are its types,
 * and NAME() adds a suffix. */

#define VECTOR NAME(vector)
#define BITS ((int)sizeof(UINT) * 8)
#define LANES ((int64_t)(sizeof(VECTOR) / sizeof(UINT)))

typedef INT NAME(signed_vector) __attribute__((vector_size(TARRY__VECTOR_BYTES)));

TARRY__INLINE VECTOR NAME(load)(const UINT *from) {
    VECTOR vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

TARRY__INLINE VECTOR NAME(negative_lanes)(VECTOR x, bool is_signed) {
    return is_signed ? (VECTOR)((NAME(signed_vector))x < 0) : (VECTOR){0};
}

TARRY__INLINE VECTOR NAME(negate)(VECTOR x, VECTOR mask) {
    return (x ^ mask) - mask;
}

/* For a divisor above 1, n / divisor = ((n - t) / 2 + t) >> shift, where t is the high half of
 * n * factor. Bytes have a factor of 16 bits, which makes t the quotient itself. */
typedef struct {
    uint64_t factor;
    int shift;
} NAME(inverse);

static NAME(inverse) NAME(invert)(UINT divisor) {
    if (BITS == 8)
        return (NAME(inverse)){(uint16_t)(UINT16_MAX / divisor + 1), 0};
    const int length = 64 - __builtin_clzll((uint64_t)divisor - 1);
    const __uint128_t excess = ((__uint128_t)1 << length) - divisor;
    const __uint128_t scaled = excess << BITS;
    return (NAME(inverse)){(UINT)((BITS < 64 ? (uint64_t)scaled / divisor : scaled / divisor) + 1),
                           length - 1};
}

/* `inverse` is that of |b|, or NULL. A negative quotient rounds down as -1 - (|a| - 1) / |b|. */
TARRY__INLINE VECTOR NAME(divide)(VECTOR a, VECTOR b, const NAME(inverse) * inverse, bool is_signed,
                                  outcome wanted) {
    VECTOR a_sign = NAME(negative_lanes)(a, is_signed), b_sign = NAME(negative_lanes)(b, is_signed);
    VECTOR sign = (a_sign ^ b_sign) & (VECTOR)(a != 0), is_zero = {0};
    VECTOR size = NAME(negate)(a, a_sign), quotient;
    if (wanted != TRUNCATED_REST)
        size += sign;
    if (inverse) {
        VECTOR high = NAME(multiply_high)(size, inverse->factor);
        quotient = BITS == 8 ? high : (((size - high) >> 1) + high) >> inverse->shift;
    } else {
        is_zero = (VECTOR)(b == 0);
        quotient = NAME(divide_lanes)(size, NAME(negate)(b, b_sign) - is_zero);
    }
    quotient = wanted == TRUNCATED_REST ? NAME(negate)(quotient, sign) : quotient ^ sign;
    return (wanted == FLOORED_QUOTIENT ? quotient : a - quotient * b) & ~is_zero;
}

TARRY__INLINE void NAME(run_division)(UINT *result, const UINT *as, const UINT *bs, int64_t count,
                                      bool is_signed, outcome wanted) {
    const VECTOR first = (VECTOR){0} + bs[0];
    const UINT size = is_signed && (INT)bs[0] < 0 ? (UINT)(0 - bs[0]) : bs[0];
    int64_t i = 0;
    if (size > 1 && count > 2 * LANES) {
        const NAME(inverse) inverse = NAME(invert)(size);
        for (; i < count && !tarry__any_lane((tarry__vi64)(NAME(load)(bs + i) ^ first));
             i += LANES) {
            VECTOR value = NAME(divide)(NAME(load)(as + i), first, &inverse, is_signed, wanted);
            memcpy(result + i, &value, sizeof value);
        }
    }
    for (; i < count; i += LANES) {
        VECTOR value =
            NAME(divide)(NAME(load)(as + i), NAME(load)(bs + i), NULL, is_signed, wanted);
        memcpy(result + i, &value, sizeof value);
    }
}

/* A negative power is a fraction, which is cut off, unless the base is 1 or -1. */
TARRY__INLINE void NAME(run_pow)(UINT *result, const UINT *as, const UINT *bs, int64_t count,
                                 bool is_signed) {
    int64_t i = 0;
    for (; i < count && !tarry__any_lane((tarry__vi64)(NAME(load)(bs + i) ^ 2)); i += LANES) {
        VECTOR square = NAME(load)(as + i) * NAME(load)(as + i);
        memcpy(result + i, &square, sizeof square);
    }
    for (; i < count; i += LANES) {
        VECTOR base = NAME(load)(as + i), exponent = NAME(load)(bs + i);
        VECTOR is_negative = NAME(negative_lanes)(exponent, is_signed);
        VECTOR vanishes = is_negative & (VECTOR)((base + 1 > 2) | (base == 0));
        exponent &= ~is_negative | 1;
        VECTOR power = 1 + ((base - 1) & -(exponent & 1));
        while (tarry__any_lane((tarry__vi64)(exponent >>= 1))) {
            base *= base;
            power *= 1 + ((base - 1) & -(exponent & 1));
        }
        power &= ~vanishes;
        memcpy(result + i, &power, sizeof power);
    }
}

#define LOOP(name, run, ...)                                                                       \
    static void NAME(name)(void *result, const void *const *operands, int64_t count) {             \
        NAME(run)(result, operands[0], operands[1], count, __VA_ARGS__);                           \
    }

LOOP(floor_divide_signed, run_division, true, FLOORED_QUOTIENT)
LOOP(floor_divide_unsigned, run_division, false, FLOORED_QUOTIENT)
LOOP(remainder_signed, run_division, true, FLOORED_REST)
LOOP(remainder_unsigned, run_division, false, FLOORED_REST)
LOOP(fmod_signed, run_division, true, TRUNCATED_REST)
LOOP(pow_signed, run_pow, true)
LOOP(pow_unsigned, run_pow, false)
TARRY__UNARY(NAME(reciprocal_signed), INT, INT, a == 1 || a == -1 ? a : 0)
TARRY__UNARY(NAME(reciprocal_unsigned), UINT, UINT, a == 1)

#undef LOOP
#undef VECTOR
#undef BITS
#undef LANES
#undef INT
#undef UINT
#undef NAME
