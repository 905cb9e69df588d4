/* A template for fft_loops.c: the loops that go along one dense line. */

/* For points k and half - k, with forward root k of the real length. */
TARRY__INLINE void NAME(tangle_points)(const tarry__fft_tangle *tangle, COMPLEX *front,
                                       COMPLEX *back, COMPLEX root) {
    const REAL factor = tangle->is_to_real ? 1 : 0.5F;
    const REAL real_factor = tangle->is_inverse == tangle->is_to_real ? factor : -factor;
    const COMPLEX turn = {root.im * real_factor, root.re * (tangle->is_to_real ? factor : -factor)};
    const COMPLEX sum = {front->re + back->re, front->im - back->im};
    const COMPLEX turned =
        NAME(multiply)((COMPLEX){front->re - back->re, front->im + back->im}, turn);
    *front = NAME(add_scaled)(sum, factor, turned);
    *back =
        (COMPLEX){FMA(sum.re, SPLAT(factor), -turned.re), FMA(sum.im, SPLAT(-factor), turned.im)};
}

/* Root 1 + i, given its fine part. */
TARRY__INLINE COMPLEX NAME(whole_root)(const tarry__fft_tangle *tangle, int64_t i, COMPLEX fine) {
    const REAL *coarse = (const REAL *)tangle->coarse + i / TARRY__FFT_FINE_ROOTS * 2;
    return i < TARRY__FFT_FINE_ROOTS ? fine : NAME(multiply)(fine, NAME(splat_number)(coarse));
}

/* A vector of points from 1 + i on, and their partners, which lie in reverse order. */
TARRY__INLINE void NAME(tangle_vectors)(const tarry__fft_tangle *tangle, int64_t i, REAL *to_front,
                                        REAL *to_back, const REAL *from_front,
                                        const REAL *from_back) {
    const REAL *fine = (const REAL *)tangle->fine + i % TARRY__FFT_FINE_ROOTS * 2;
    const COMPLEX root = NAME(whole_root)(tangle, i, NAME(load_numbers)(fine, 2 * LANES));
    COMPLEX front = NAME(load_numbers)(from_front, 2 * LANES),
            back = NAME(load_reversed)(from_back);
    NAME(tangle_points)(tangle, &front, &back, root);
    NAME(store_numbers)(to_front, front, 2 * LANES);
    NAME(store_reversed)(to_back, back);
}

static void NAME(tangle_line)(const tarry__fft_tangle *given, void *to_data, const void *from_data,
                              int64_t begin, int64_t end) {
    const tarry__fft_tangle tangle = *given;
    const REAL *from = from_data;
    REAL *to = to_data;
    if (begin == 0) {
        const REAL first = from[0], last = from[tangle.is_to_real ? 2 * tangle.half : 1];
        to[0] = first + last;
        to[1] = tangle.is_to_real ? first - last : 0;
        to[2 * tangle.half] = first - last;
        to[2 * tangle.half + 1] = 0;
    }
    for (; begin + LANES <= end; begin += LANES) {
        const int64_t front = 2 * (1 + begin), back = 2 * (tangle.half - begin - LANES);
        NAME(tangle_vectors)(&tangle, begin, to + front, to + back, from + front, from + back);
    }
    if (begin == end)
        return;
    REAL fronts[2 * LANES] = {0}, backs[2 * LANES] = {0};
    REAL *last_backs = backs + 2 * (LANES - (end - begin));
    const size_t size = 2 * (size_t)(end - begin) * sizeof(REAL);
    memcpy(fronts, from + 2 * (1 + begin), size);
    memcpy(last_backs, from + 2 * (tangle.half - end), size);
    NAME(tangle_vectors)(&tangle, begin, fronts, backs, fronts, backs);
    memcpy(to + 2 * (1 + begin), fronts, size);
    memcpy(to + 2 * (tangle.half - end), last_backs, size);
}

static void NAME(multiply_line)(const tarry__fft_product *product, int64_t begin, int64_t end) {
    const REAL *from = product->from, *factors = product->factors, scale = (REAL)product->scale;
    const REAL from_sign = product->conjugates_from ? -1 : 1;
    const REAL factor_sign = product->conjugates_factors ? -1 : 1;
    REAL *to = product->to;
    for (int64_t i = begin; i < end; i += 2 * LANES) {
        const int64_t count = end - i, whole = count + (count & 1);
        COMPLEX a = NAME(load_numbers)(from + i, count), b = NAME(load_numbers)(factors + i, whole);
        a.im *= from_sign;
        b.im *= factor_sign;
        NAME(store_numbers)(to + i, NAME(scaled)(NAME(multiply)(a, b), scale), whole);
    }
}

static void NAME(mirror_line)(void *to_data, const void *from_data, int64_t numbers) {
    const REAL *from = from_data;
    REAL *to = to_data;
    int64_t i = 0;
    for (; i + LANES <= numbers; i += LANES) {
        COMPLEX each = NAME(load_numbers)(from + 2 * i, 2 * LANES);
        each.im = -each.im;
        NAME(store_reversed)(to + 2 * (1 - i - LANES), each);
    }
    for (; i < numbers; i++) {
        to[-2 * i] = from[2 * i];
        to[1 - 2 * i] = -from[2 * i + 1];
    }
}

TARRY__INLINE void NAME(make_pairs)(const REAL *restrict unpaired, REAL *restrict low,
                                    REAL *restrict high, int64_t count) {
    for (int64_t i = 0; i < count; i += 2) {
        low[i] = unpaired[2 * i] - unpaired[2 * i + 3];
        low[i + 1] = unpaired[2 * i + 2] + unpaired[2 * i + 1];
        high[i] = unpaired[2 * i] + unpaired[2 * i + 3];
        high[i + 1] = unpaired[2 * i + 2] - unpaired[2 * i + 1];
    }
}

TARRY__INLINE void NAME(part_pairs)(REAL *restrict unpaired, const REAL *low, const REAL *high,
                                    int64_t count) {
    for (int64_t i = 0; i < count; i += 2) {
        unpaired[2 * i] = low[i] + high[i];
        unpaired[2 * i + 1] = low[i + 1] - high[i + 1];
        unpaired[2 * i + 2] = low[i + 1] + high[i + 1];
        unpaired[2 * i + 3] = high[i] - low[i];
    }
}

static void NAME(pair_rows)(void *unpaired, void *low, void *high, int64_t pairs, bool is_to_real) {
    if (is_to_real)
        NAME(make_pairs)(unpaired, low, high, 2 * pairs);
    else
        NAME(part_pairs)(unpaired, low, high, 2 * pairs);
}
