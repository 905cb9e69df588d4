/* A template for real.h. */

#if defined(__AVX512F__)
#define X86(name) PICK(_mm512_##name##_ps, _mm512_##name##_pd)
#define X86_ROUND X86(roundscale)
#elif defined(__AVX2__)
#define X86(name) PICK(_mm256_##name##_ps, _mm256_##name##_pd)
#define X86_ROUND X86(round)
#endif

/* Adding this to a much smaller number rounds it to an integer, which lands in the low bits. */
static const REAL NAME(tarry__rounder) = PICK(0x1.8p23F, 0x1.8p52);

TARRY__INLINE MASK NAME(tarry__sign_bit)(VECTOR x) {
    return (MASK)x & PICK(INT32_MIN, INT64_MIN);
}

TARRY__INLINE VECTOR NAME(tarry__magnitude)(VECTOR x) {
    return (VECTOR)((MASK)x & PICK(INT32_MAX, INT64_MAX));
}

TARRY__INLINE MASK NAME(tarry__is_nan)(VECTOR x) {
    VECTOR same = x;
    return x != same;
}

/* Negates the lanes whose sign bit is set in `sign`, which has no other bits. */
TARRY__INLINE VECTOR NAME(tarry__flip)(VECTOR x, MASK sign) {
    return (VECTOR)((MASK)x ^ sign);
}

/* The other lanes become 0. */
TARRY__INLINE VECTOR NAME(tarry__keep)(MASK mask, VECTOR x) {
    return (VECTOR)(mask & (MASK)x);
}

/* These two give `x` if either is NaN, or if they are equal. */
TARRY__INLINE VECTOR NAME(tarry__at_most)(VECTOR x, VECTOR limit) {
#ifdef X86
    return X86(min)(limit, x);
#else
    return SELECT(x > limit, limit, x);
#endif
}

TARRY__INLINE VECTOR NAME(tarry__at_least)(VECTOR x, VECTOR limit) {
#ifdef X86
    return X86(max)(limit, x);
#else
    return SELECT(x < limit, limit, x);
#endif
}

TARRY__INLINE VECTOR NAME(tarry__square_root)(VECTOR x) {
#ifdef X86
    return X86(sqrt)(x);
#else
    for (size_t lane = 0; lane < sizeof x / sizeof(REAL); lane++)
        x[lane] = LIBM(sqrt)(x[lane]);
    return x;
#endif
}

#ifdef X86
#define ROUNDED(x, mode, name) X86_ROUND(x, _MM_FROUND_TO_##mode | _MM_FROUND_NO_EXC)
#else
#define ROUNDED(x, mode, name) SLEEF(name, )(x)
#endif

TARRY__INLINE VECTOR NAME(tarry__floor)(VECTOR x) {
    return ROUNDED(x, NEG_INF, floor);
}

TARRY__INLINE VECTOR NAME(tarry__ceil)(VECTOR x) {
    return ROUNDED(x, POS_INF, ceil);
}

TARRY__INLINE VECTOR NAME(tarry__trunc)(VECTOR x) {
    return ROUNDED(x, ZERO, trunc);
}

TARRY__INLINE VECTOR NAME(tarry__round)(VECTOR x) {
    return ROUNDED(x, NEAREST_INT, rint);
}

/* The even lanes of `a` and then of `b` if `first` is 0, or the odd ones if it is 1. */
TARRY__INLINE VECTOR NAME(tarry__alternate)(VECTOR a, VECTOR b, int first) {
#ifdef __clang__
    return first ? __builtin_shufflevector(a, b,
                                           PICK(TARRY__EVERY_OTHER_F32, TARRY__EVERY_OTHER_F64)(1))
                 : __builtin_shufflevector(a, b,
                                           PICK(TARRY__EVERY_OTHER_F32, TARRY__EVERY_OTHER_F64)(0));
#else
    MASK places = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < (int)(sizeof a / sizeof(REAL)); lane++)
        places[lane] = 2 * lane + first;
    return __builtin_shuffle(a, b, places);
#endif
}

/* The terms start with that of the highest power. A long polynomial is summed as its even and its
 * odd terms, so that it is two short chains, but its last steps stay in order for their accuracy.
 */
TARRY__INLINE VECTOR NAME(tarry__polynomial)(VECTOR x, const REAL *terms, size_t count) {
    VECTOR sum = SPLAT(terms[0]);
    size_t term = 1;
    if (count > 9) {
        VECTOR square = x * x, other = SPLAT(terms[1]);
#pragma GCC unroll 16
        for (term = 2; term + 4 <= count; term += 2) {
            sum = FMA(sum, square, SPLAT(terms[term]));
            other = FMA(other, square, SPLAT(terms[term + 1]));
        }
        sum = FMA(sum, x, other);
    }
#pragma GCC unroll 16
    for (; term < count; term++)
        sum = FMA(sum, x, SPLAT(terms[term]));
    return sum;
}

/* 2^n for a normal result, from the low bits of n. */
TARRY__INLINE VECTOR NAME(tarry__power_of_two)(WORDS n) {
    return (VECTOR)((n + PICK(127, 1023)) << PICK(23, 52));
}

#undef X86
#undef X86_ROUND
#undef ROUNDED
