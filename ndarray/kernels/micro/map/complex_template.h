/* A template for complex_loops.c. */

#define LANES ((int)(sizeof(VECTOR) / sizeof(REAL)))
#define PARTS NAME(tarry__parts)
#define NUMBERS NAME(numbers)
#define GUESS NAME(guess)
#define TIMES NAME(tarry__ordered_product)

/* Between these a sum of two does not overflow, and what underflows beside one does not matter. */
#define TINY PICK(0x1p-100F, 0x1p-960)
#define VAST PICK(0x1p126F, 0x1p1022)

/* A complex number in each lane. */
typedef struct {
    VECTOR real, imag;
} NUMBERS;

typedef struct {
    NUMBERS value;
    MASK holds; /* the lanes in which that is right */
} GUESS;

TARRY__INLINE MASK NAME(lane_numbers)(void) {
    MASK numbers = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

/* The places are constants, and count through the lanes of `a` and then of `b`. */
TARRY__INLINE VECTOR NAME(shuffle)(VECTOR a, VECTOR b, MASK places) {
#ifdef __clang__
    VECTOR lanes = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = places[lane] < LANES ? a[places[lane]] : b[places[lane] - LANES];
    return lanes;
#else
    return __builtin_shuffle(a, b, places);
#endif
}

TARRY__INLINE NUMBERS NAME(load)(const REAL *from, int64_t index) {
    const VECTOR first = NAME(tarry__load)(from + 2 * index),
                 second = NAME(tarry__load)(from + 2 * index + LANES);
    return (NUMBERS){NAME(tarry__alternate)(first, second, 0),
                     NAME(tarry__alternate)(first, second, 1)};
}

TARRY__INLINE void NAME(store)(REAL *to, int64_t index, NUMBERS z) {
    const MASK lanes = NAME(lane_numbers)(), places = (lanes >> 1) + (lanes & 1) * LANES;
    NAME(tarry__store)(to + 2 * index, NAME(shuffle)(z.real, z.imag, places));
    NAME(tarry__store)(to + 2 * index + LANES, NAME(shuffle)(z.real, z.imag, places + LANES / 2));
}

TARRY__INLINE void NAME(store_real)(REAL *to, int64_t index, NUMBERS z) {
    NAME(tarry__store)(to + index, z.real);
}

__attribute__((noinline)) static NUMBERS NAME(by_lane)(tarry__function function, GUESS made,
                                                       NUMBERS a, NUMBERS b) {
    for (int lane = 0; lane < LANES; lane++) {
        if (made.holds[lane])
            continue;
        const double _Complex z =
            tarry__complex_apply(function, tarry__complex_of(a.real[lane], a.imag[lane]),
                                 tarry__complex_of(b.real[lane], b.imag[lane]));
        made.value.real[lane] = (REAL) __real__ z;
        made.value.imag[lane] = (REAL) __imag__ z;
    }
    return made.value;
}

static void NAME(each)(tarry__function function, PARTS *to, const PARTS *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const double _Complex z =
            tarry__complex_apply(function, tarry__complex_of(from[i].real, from[i].imag), 0);
        to[i] = (PARTS){(REAL) __real__ z, (REAL) __imag__ z};
    }
}

/* The sign bits of the real parts, or with `part` 1 of the imaginary ones, where they alternate. */
TARRY__INLINE MASK NAME(signs_of)(int part) {
    return SIGN((VECTOR)((NAME(lane_numbers)() & 1) == part));
}

TARRY__INLINE VECTOR NAME(product)(VECTOR a, VECTOR b) {
    const MASK lanes = NAME(lane_numbers)();
    const VECTOR straight = TIMES(NAME(shuffle)(a, a, lanes & ~1), b);
    const VECTOR crossed = TIMES(NAME(shuffle)(a, a, lanes | 1), NAME(shuffle)(b, b, lanes ^ 1));
    return NAME(tarry__ordered_sum)(straight, FLIP(crossed, NAME(signs_of)(0)));
}

TARRY__INLINE MASK NAME(is_moderate)(VECTOR size) {
    return (size > TINY) & (size < VAST);
}

TARRY__INLINE MASK NAME(is_zero)(NUMBERS z) {
    return (z.real == 0) & (z.imag == 0);
}

TARRY__INLINE VECTOR NAME(norm)(NUMBERS z) {
    return z.real * z.real + z.imag * z.imag;
}

/* Smith's method, which scales by the larger part of the divisor. */
TARRY__INLINE GUESS NAME(quick_divide)(NUMBERS a, NUMBERS b) {
    const MASK is_flat = ABS(b.real) >= ABS(b.imag);
    const VECTOR more = SELECT(is_flat, b.real, b.imag), less = SELECT(is_flat, b.imag, b.real);
    const VECTOR ratio = less / more, divisor = more + less * ratio;
    const VECTOR of_real = SELECT(is_flat, SPLAT(1), ratio),
                 of_imag = SELECT(is_flat, ratio, SPLAT(1));
    return (GUESS){{(a.real * of_real + a.imag * of_imag) / divisor,
                    (a.imag * of_real - a.real * of_imag) / divisor},
                   NAME(is_moderate)(ABS(divisor)) &
                       (NAME(is_moderate)(ABS(a.real) + ABS(a.imag)) | NAME(is_zero)(a))};
}

TARRY__INLINE GUESS NAME(quick_abs)(NUMBERS z) {
    const VECTOR norm = NAME(norm)(z);
    return (GUESS){{SQRT(norm), {0}}, NAME(is_moderate)(norm) | NAME(is_zero)(z)};
}

TARRY__INLINE GUESS NAME(quick_sign)(NUMBERS z) {
    const VECTOR norm = NAME(norm)(z), size = SQRT(norm);
    return (GUESS){{z.real / size, z.imag / size}, NAME(is_moderate)(norm)};
}

TARRY__INLINE GUESS NAME(quick_angle)(NUMBERS z) {
    /* SLEEF loses digits of a subnormal angle. */
    const MASK is_slight = (z.imag != 0) & (ABS(z.imag) < 0x1p-60F * z.real);
    return (GUESS){{SLEEF(atan2, u10)(z.imag, z.real), {0}},
                   ~is_slight & NAME(is_moderate)(ABS(z.real) + ABS(z.imag))};
}

TARRY__INLINE NUMBERS NAME(choose)(MASK mask, NUMBERS yes, NUMBERS no) {
    return (NUMBERS){SELECT(mask, yes.real, no.real), SELECT(mask, yes.imag, no.imag)};
}

TARRY__INLINE NUMBERS NAME(times)(NUMBERS a, NUMBERS b) {
    return (NUMBERS){a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/* For exponents from 1 on. A product with 1 would change the sign of a zero. */
TARRY__INLINE NUMBERS NAME(whole_power)(NUMBERS z, MASK exponents) {
    NUMBERS power = z;
    MASK has_begun = (exponents & 1) != 0;
    for (WORDS rest = (WORDS)exponents >> 1; ANY(rest); rest >>= 1) {
        const MASK is_odd = (rest & 1) != 0;
        z = NAME(times)(z, z);
        power = NAME(choose)(is_odd, NAME(choose)(has_begun, NAME(times)(power, z), z), power);
        has_begun |= is_odd;
    }
    return power;
}

/* Its NaNs do not depend on the order in which a compiler takes the factors. */
TARRY__INLINE GUESS NAME(quick_square)(NUMBERS z) {
    const VECTOR real = z.real * z.real - z.imag * z.imag, half = z.real * z.imag;
    return (GUESS){{real, SELECT(NAME(tarry__is_nan)(z.real), real, half + half)}, ~(MASK){0}};
}

/* It holds for small whole exponents. That of 2 gives the very bits of a square. */
TARRY__INLINE GUESS NAME(quick_pow)(NUMBERS z, NUMBERS exponent) {
    const MASK is_square = (exponent.real == 2) & (exponent.imag == 0);
    const GUESS square = NAME(quick_square)(z);
    if (!ANY(~is_square))
        return square;
    const VECTOR size = ABS(exponent.real), rounded = size + NAME(tarry__rounder);
    const MASK is_whole = (exponent.imag == 0) & (size >= 1) & (size < TARRY__MULTIPLIED_POWERS) &
                          (rounded - NAME(tarry__rounder) == size);
    const NUMBERS power = NAME(whole_power)(z, (MASK)rounded & is_whole & 0xff);
    GUESS made = {power, is_whole & (ABS(power.real) + ABS(power.imag) < INFINITY)};
    const MASK is_negative = is_whole & (exponent.real < 0);
    if (ANY(is_negative)) {
        const GUESS inverse = NAME(quick_divide)((NUMBERS){SPLAT(1), {0}}, made.value);
        made.value = NAME(choose)(is_negative, inverse.value, made.value);
        made.holds &= inverse.holds | ~is_negative;
    }
    return (GUESS){NAME(choose)(is_square, square.value, made.value), made.holds | is_square};
}

TARRY__INLINE GUESS NAME(quick_sqrt)(NUMBERS z) {
    const VECTOR norm = NAME(norm)(z), more = SQRT(0.5F * (SQRT(norm) + ABS(z.real)));
    const VECTOR less = ABS(z.imag) / (more + more);
    const MASK is_left = z.real < 0;
    return (GUESS){{SELECT(is_left, less, more), FLIP(SELECT(is_left, more, less), SIGN(z.imag))},
                   NAME(is_moderate)(norm)};
}

/* The cosine and the sine. */
TARRY__INLINE GUESS NAME(turn)(VECTOR angle) {
    const __typeof__(SLEEF(sincos, u10)(angle)) both = SLEEF(sincos, u10)(angle);
    return (GUESS){{both.y, both.x}, ABS(angle) < INFINITY};
}

TARRY__INLINE GUESS NAME(quick_exp)(NUMBERS z) {
    const GUESS turn = NAME(turn)(z.imag);
    const VECTOR size = NAME(tarry__exp)(z.real);
    return (GUESS){{size * turn.value.real, size * turn.value.imag},
                   turn.holds & (z.real < PICK(88, 709))};
}

/* Near the unit circle it needs the norm less 1, with what the squares lose in rounding. */
TARRY__INLINE GUESS NAME(quick_log)(NUMBERS z, REAL factor) {
    const VECTOR more = AT_LEAST(ABS(z.real), ABS(z.imag)),
                 less = AT_MOST(ABS(z.real), ABS(z.imag));
    const VECTOR large = more * more, small = less * less, norm = large + small;
    const VECTOR lost =
        ((large - norm) + small) + (FMA(more, more, -large) + FMA(less, less, -small));
    const GUESS angle = NAME(quick_angle)(z);
    const MASK is_near = (norm > 0.5F) & (norm < 2);
    return (GUESS){{(SLEEF(log, u10)(norm) + KEEP(is_near, lost / norm)) * (0.5F * factor),
                    angle.value.real * factor},
                   angle.holds & NAME(is_moderate)(norm) &
                       (TARRY__HAS_FMA ? ~(MASK){0} : ~is_near)};
}

/* `function` is SINH, COSH or TANH. */
TARRY__INLINE GUESS NAME(hyperbolic)(tarry__function function, NUMBERS z) {
    const GUESS turn = NAME(turn)(z.imag);
    const VECTOR cosine = turn.value.real, sine = turn.value.imag;
    const VECTOR rise = SLEEF(expm1, u10)(ABS(z.real)), inverse = 1 / (rise + 1);
    const VECTOR odd = FLIP(0.5F * (rise + rise * inverse), SIGN(z.real));
    const VECTOR even = 0.5F * ((rise + 1) + inverse), divisor = odd * odd + cosine * cosine;
    const MASK holds = turn.holds & (ABS(z.real) < PICK(40, 350));
    if (function == TARRY__FN_SINH)
        return (GUESS){{odd * cosine, even * sine}, holds};
    if (function == TARRY__FN_COSH)
        return (GUESS){{even * cosine, odd * sine}, holds};
    return (GUESS){{odd * even / divisor, sine * cosine / divisor}, holds};
}

/* cos z = cosh iz, sin z = -i sinh iz, and tan z = -i tanh iz. */
TARRY__INLINE GUESS NAME(circular)(tarry__function function, NUMBERS z) {
    const GUESS made = NAME(hyperbolic)(function, (NUMBERS){-z.imag, z.real});
    return function == TARRY__FN_COSH ? made
                                      : (GUESS){{made.value.imag, -made.value.real}, made.holds};
}

LOOP(join) {
    const REAL *reals = operands[0], *imags = operands[1];
    for (int64_t i = 0; i < count; i += LANES) {
        const NUMBERS z = {NAME(tarry__load)(reals + i), NAME(tarry__load)(imags + i)};
        NAME(store)(result, i, z);
    }
}

BY_PARTS(add, TARRY__FN_ADD)
BY_PARTS(subtract, TARRY__FN_SUBTRACT)
BY_PARTS(negative, TARRY__FN_NEGATIVE)
BY_PARTS(round, TARRY__FN_ROUND)
INTERLEAVED(multiply, 1, NAME(product)(a, b))
INTERLEAVED(conj, 0, FLIP(a, NAME(signs_of)(1)))

TARRY__UNARY(NAME(real), REAL, PARTS, a.real)
TARRY__UNARY(NAME(imag), REAL, PARTS, a.imag)
TARRY__BINARY(NAME(equal), uint8_t, PARTS, (a.real == b.real) & (a.imag == b.imag))
TARRY__BINARY(NAME(not_equal), uint8_t, PARTS, (a.real != b.real) | (a.imag != b.imag))
TARRY__UNARY(NAME(isnan), uint8_t, PARTS, isunordered(a.real, a.imag))
TARRY__UNARY(NAME(isinf), uint8_t, PARTS,
             (LIBM(fabs)(a.real) == INFINITY) | (LIBM(fabs)(a.imag) == INFINITY))
TARRY__UNARY(NAME(isfinite), uint8_t, PARTS,
             (LIBM(fabs)(a.real) < INFINITY) & (LIBM(fabs)(a.imag) < INFINITY))

GUESSED(abs, TARRY__FN_ABS, 0, store_real, NAME(quick_abs)(a))
GUESSED(angle, TARRY__FN_ANGLE, 0, store_real, NAME(quick_angle)(a))
GUESSED(divide, TARRY__FN_DIVIDE, 1, store, NAME(quick_divide)(a, b))
GUESSED(reciprocal, TARRY__FN_RECIPROCAL, 0, store, NAME(quick_divide)((NUMBERS){SPLAT(1), {0}}, a))
GUESSED(sign, TARRY__FN_SIGN, 0, store, NAME(quick_sign)(a))
GUESSED(square, TARRY__FN_SQUARE, 0, store, NAME(quick_square)(a))
GUESSED(pow, TARRY__FN_POW, 1, store, NAME(quick_pow)(a, b))
GUESSED(sqrt, TARRY__FN_SQRT, 0, store, NAME(quick_sqrt)(a))
GUESSED(exp, TARRY__FN_EXP, 0, store, NAME(quick_exp)(a))
GUESSED(log, TARRY__FN_LOG, 0, store, NAME(quick_log)(a, 1))
GUESSED(log2, TARRY__FN_LOG2, 0, store, NAME(quick_log)(a, (REAL)M_LOG2E))
GUESSED(log10, TARRY__FN_LOG10, 0, store, NAME(quick_log)(a, (REAL)M_LOG10E))
GUESSED(sinh, TARRY__FN_SINH, 0, store, NAME(hyperbolic)(TARRY__FN_SINH, a))
GUESSED(cosh, TARRY__FN_COSH, 0, store, NAME(hyperbolic)(TARRY__FN_COSH, a))
GUESSED(tanh, TARRY__FN_TANH, 0, store, NAME(hyperbolic)(TARRY__FN_TANH, a))
GUESSED(sin, TARRY__FN_SIN, 0, store, NAME(circular)(TARRY__FN_SINH, a))
GUESSED(cos, TARRY__FN_COS, 0, store, NAME(circular)(TARRY__FN_COSH, a))
GUESSED(tan, TARRY__FN_TAN, 0, store, NAME(circular)(TARRY__FN_TANH, a))

BY_ELEMENT(expm1, TARRY__FN_EXPM1)
BY_ELEMENT(log1p, TARRY__FN_LOG1P)
BY_ELEMENT(asin, TARRY__FN_ASIN)
BY_ELEMENT(acos, TARRY__FN_ACOS)
BY_ELEMENT(atan, TARRY__FN_ATAN)
BY_ELEMENT(asinh, TARRY__FN_ASINH)
BY_ELEMENT(acosh, TARRY__FN_ACOSH)
BY_ELEMENT(atanh, TARRY__FN_ATANH)

#undef LANES
#undef PARTS
#undef NUMBERS
#undef GUESS
#undef TIMES
#undef TINY
#undef VAST
