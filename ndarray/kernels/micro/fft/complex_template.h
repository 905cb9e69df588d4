/* A template for fft_loops.c: vectors of complex numbers.
 *
 * Their lanes are not in the order of memory, but in the one that parts them fastest: each 16 bytes
 * take their first half from one vector of memory, and their second from the next. */

#define BLOCK PICK(4, 2)
#define HALF_BLOCK PICK(2, 1)
#define PARTED(i, part)                                                                            \
    ((i) % BLOCK / HALF_BLOCK * LANES + (i) / BLOCK * BLOCK + (i) % HALF_BLOCK * 2 + (part))
#define JOINED(i, half)                                                                            \
    ((i) % 2 * LANES + (i) / BLOCK * BLOCK + HALF_BLOCK * (half) + (i) % BLOCK / 2)
#define NUMBER_IN(i, unused) (PARTED(i, 0) / 2)
#define LANE_OF(i, unused) (JOINED(2 * (i) % LANES, 2 * (i) / LANES))
#define REVERSED(i, unused) (LANES - 1 - ((i) ^ 1))

typedef struct {
    VECTOR re, im;
} COMPLEX;

TARRY__INLINE COMPLEX NAME(add)(COMPLEX a, COMPLEX b) {
    return (COMPLEX){a.re + b.re, a.im + b.im};
}

TARRY__INLINE COMPLEX NAME(subtract)(COMPLEX a, COMPLEX b) {
    return (COMPLEX){a.re - b.re, a.im - b.im};
}

/* a + i b */
TARRY__INLINE COMPLEX NAME(add_turned)(COMPLEX a, COMPLEX b) {
    return (COMPLEX){a.re - b.im, a.im + b.re};
}

/* a - i b */
TARRY__INLINE COMPLEX NAME(subtract_turned)(COMPLEX a, COMPLEX b) {
    return (COMPLEX){a.re + b.im, a.im - b.re};
}

TARRY__INLINE COMPLEX NAME(multiply)(COMPLEX a, COMPLEX b) {
    return (COMPLEX){FMA(a.re, b.re, -(a.im * b.im)), FMA(a.re, b.im, a.im * b.re)};
}

TARRY__INLINE COMPLEX NAME(scaled)(COMPLEX a, REAL factor) {
    return (COMPLEX){a.re * factor, a.im * factor};
}

/* a * factor + b */
TARRY__INLINE COMPLEX NAME(add_scaled)(COMPLEX a, REAL factor, COMPLEX b) {
    return (COMPLEX){FMA(a.re, SPLAT(factor), b.re), FMA(a.im, SPLAT(factor), b.im)};
}

TARRY__INLINE COMPLEX NAME(splat_number)(const REAL *number) {
    return (COMPLEX){SPLAT(number[0]), SPLAT(number[1])};
}

TARRY__INLINE COMPLEX NAME(part)(VECTOR first, VECTOR second) {
    return (COMPLEX){SHUFFLE(first, second, PARTED, 0), SHUFFLE(first, second, PARTED, 1)};
}

TARRY__INLINE VECTOR NAME(first_joined)(COMPLEX a) {
    return SHUFFLE(a.re, a.im, JOINED, 0);
}

TARRY__INLINE VECTOR NAME(second_joined)(COMPLEX a) {
    return SHUFFLE(a.re, a.im, JOINED, 1);
}

TARRY__INLINE VECTOR NAME(in_lane_order)(VECTOR reals) {
    return SHUFFLE(reals, reals, NUMBER_IN, 0);
}

TARRY__INLINE VECTOR NAME(in_memory_order)(VECTOR reals) {
    return SHUFFLE(reals, reals, LANE_OF, 0);
}

/* Of the complex numbers in a vector of memory. */
TARRY__INLINE VECTOR NAME(reversed)(VECTOR numbers) {
    return SHUFFLE(numbers, numbers, REVERSED, 0);
}

/* These four touch at most `count` reals. The rest of a load is zero. */
TARRY__INLINE VECTOR NAME(load_reals)(const REAL *from, int64_t count) {
    if (count >= LANES)
        return NAME(tarry__load)(from);
    return count > 0 ? (VECTOR)load_first_bytes(from, count * (int64_t)sizeof(REAL)) : SPLAT(0);
}

TARRY__INLINE void NAME(store_reals)(REAL *to, VECTOR reals, int64_t count) {
    if (count >= LANES)
        NAME(tarry__store)(to, reals);
    else if (count > 0)
        store_first_bytes(to, (bits)reals, count * (int64_t)sizeof(REAL));
}

TARRY__INLINE COMPLEX NAME(load_numbers)(const REAL *from, int64_t count) {
    return NAME(part)(NAME(load_reals)(from, count), NAME(load_reals)(from + LANES, count - LANES));
}

TARRY__INLINE void NAME(store_numbers)(REAL *to, COMPLEX numbers, int64_t count) {
    NAME(store_reals)(to, NAME(first_joined)(numbers), count);
    NAME(store_reals)(to + LANES, NAME(second_joined)(numbers), count - LANES);
}

/* These two take a whole vector of numbers, from the last to the first. */
TARRY__INLINE COMPLEX NAME(load_reversed)(const REAL *from) {
    const VECTOR first = NAME(tarry__load)(from), second = NAME(tarry__load)(from + LANES);
    return NAME(part)(NAME(reversed)(second), NAME(reversed)(first));
}

TARRY__INLINE void NAME(store_reversed)(REAL *to, COMPLEX numbers) {
    NAME(tarry__store)(to + LANES, NAME(reversed)(NAME(first_joined)(numbers)));
    NAME(tarry__store)(to, NAME(reversed)(NAME(second_joined)(numbers)));
}

#undef BLOCK
#undef HALF_BLOCK
#undef PARTED
#undef JOINED
#undef NUMBER_IN
#undef LANE_OF
#undef REVERSED
