/* For bundle_loops.c, by way of simd/each_real.h: the loops for one type of float. */

#define SIZE ((int)sizeof(REAL))
#define LANES (TARRY__VECTOR_BYTES / SIZE)
#define AT(base, offset) (*(VECTOR *)((char *)(base) + (offset)))

/* The picks are constants, and count on from the lanes of `a` through those of `b`. */
TARRY__INLINE VECTOR NAME(shuffle)(VECTOR a, VECTOR b, MASK picks) {
#ifdef __clang__
    VECTOR picked = a;
    EACH(lane, LANES) picked[lane] = (picks[lane] < LANES ? a : b)[picks[lane] % LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

/* Within each `span` of lanes, interleaves one half of the units of `a` and `b`. */
TARRY__INLINE VECTOR NAME(zip)(VECTOR a, VECTOR b, int half, int unit, int span) {
    MASK picks = {0};
    EACH(lane, LANES) {
        const int place = lane % span / unit;
        picks[lane] = place % 2 * LANES + lane / span * span + half * span / 2 + place / 2 * unit +
                      lane % unit;
    }
    return NAME(shuffle)(a, b, picks);
}

/* Transposes squares of units, which lie within `span` lanes, in vectors that are `unit` apart. */
TARRY__INLINE void NAME(transpose_units)(VECTOR *square, int unit, int span) {
    const int side = span / unit;
    EACH(round, __builtin_ctz((unsigned)side)) {
        VECTOR old[LANES];
        EACH(i, LANES) old[i] = square[i];
        EACH(i, LANES) {
            const int place = i / unit % side, base = i - place * unit;
            square[i] = NAME(zip)(old[base + place / 2 * unit],
                                  old[base + (place + side) / 2 * unit], place % 2, unit, span);
        }
    }
}

/* Shuffles are cheapest within 16 bytes, or of whole such parts. */
TARRY__INLINE void NAME(transpose)(VECTOR *square) {
#ifdef __OPTIMIZE__
    NAME(transpose_units)(square, 1, 16 / SIZE);
    NAME(transpose_units)(square, 16 / SIZE, LANES);
#else
    /* Without folding, each shuffle would work out its picks again. */
    REAL old[LANES][LANES];
    memcpy(old, square, sizeof old);
    EACH(i, LANES * LANES) square[i / LANES][i % LANES] = old[i % LANES][i / LANES];
#endif
}

/* The last square steps back to fit, and moves some elements again. */
static void NAME(load)(void *to, const int32_t *places, const void *from, const int64_t *planes,
                       int64_t count, int64_t ahead) {
    VECTOR square[LANES];
    for (int64_t done = 0; done < count && count >= LANES; done += LANES) {
        const int64_t first = tarry__smaller(done, count - LANES);
        EACH(i, LANES) {
            const REAL *line = (const REAL *)from + planes[i] + first;
            square[i] = NAME(tarry__load)(line);
            __builtin_prefetch((const void *)((uintptr_t)line + (uintptr_t)ahead * SIZE), 0, 2);
        }
        NAME(transpose)(square);
        if (places)
            EACH(i, LANES) AT(to, places[first + i]) = square[i];
        else
            EACH(i, LANES)((VECTOR *)to)[first + i] = square[i];
    }
    if (count >= LANES || count == 0)
        return;
    VECTOR part[LANES];
    EACH(i, LANES)
    part[i] = (VECTOR)load_first_bytes((const REAL *)from + planes[i], count * SIZE);
    NAME(transpose)(part);
    for (int64_t i = 0; i < count; i++)
        AT(to, places ? places[i] : i * TARRY__VECTOR_BYTES) = part[i];
}

static void NAME(store)(void *to, const int64_t *planes, const void *from, const int32_t *places,
                        int64_t count, int64_t ahead) {
    VECTOR square[LANES];
    for (int64_t done = 0; done < count && count >= LANES; done += LANES) {
        const int64_t first = tarry__smaller(done, count - LANES);
        if (places)
            EACH(i, LANES) square[i] = AT(from, places[first + i]);
        else
            EACH(i, LANES) square[i] = ((const VECTOR *)from)[first + i];
        NAME(transpose)(square);
        EACH(i, LANES) {
            REAL *line = (REAL *)to + planes[i] + first;
            NAME(tarry__store)(line, square[i]);
            __builtin_prefetch((const void *)((uintptr_t)line + (uintptr_t)ahead * SIZE), 0, 2);
        }
    }
    if (count >= LANES || count == 0)
        return;
    VECTOR part[LANES];
    EACH(i, LANES) {
        const int64_t at = tarry__smaller(i, count - 1);
        part[i] = AT(from, places ? places[at] : at * TARRY__VECTOR_BYTES);
    }
    NAME(transpose)(part);
    EACH(i, LANES) store_first_bytes((REAL *)to + planes[i], (bits)part[i], count * SIZE);
}

static void NAME(fill)(void *to, const void *from, int64_t count) {
    const VECTOR value = *(const VECTOR *)from;
    for (int64_t i = 0; i < count; i++)
        ((VECTOR *)to)[i] = value;
}

TARRY__INLINE VECTOR NAME(settle_nan)(VECTOR sums) {
    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
    return SELECT(sums == sums, sums, SPLAT(NAN));
}

/* A sum that is not finite may only have overflowed, and is made again. */
__attribute__((noinline, cold)) static void NAME(average_again)(const tarry__bundle_band *band,
                                                                int64_t first) {
    for (int64_t i = first; i < tarry__smaller(first + OUTPUTS, band->count); i++) {
        VECTOR shrunk = {0}, *mean = (VECTOR *)band->values + i;
        for (int64_t tap = 0; tap < band->tap_count; tap++)
            shrunk +=
                AT(band->padded, band->corners[i] + band->taps[tap]) * (REAL)TARRY__SLIDE_SHRINK;
        *mean = SELECT(*mean * 0 == 0, *mean,
                       NAME(settle_nan)(shrunk / (REAL)band->facts[i] / (REAL)TARRY__SLIDE_SHRINK));
    }
}

TARRY__INLINE VECTOR NAME(combine)(tarry__slide_kind kind, VECTOR total, VECTOR seen,
                                   VECTOR weight) {
    if (kind == TARRY__SLIDE_WEIGH)
        return FMA(seen, weight, total);
    if (kind != TARRY__SLIDE_MAX)
        return total + seen;
    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
    return SELECT(seen == seen, AT_LEAST(total, seen), seen);
}

TARRY__INLINE void NAME(slide_blocks)(const tarry__bundle_band *shared, tarry__slide_kind kind) {
    const tarry__bundle_band band = *shared;
    const VECTOR start = kind == TARRY__SLIDE_WEIGH
                             ? *(const VECTOR *)band.bias
                             : SPLAT(kind == TARRY__SLIDE_MAX ? -INFINITY : 0);
    for (int64_t first = 0; first < band.count; first += OUTPUTS) {
        VECTOR totals[OUTPUTS], probe = {0};
        const char *corners[OUTPUTS];
        EACH(i, OUTPUTS) {
            corners[i] = band.padded + band.corners[first + i];
            totals[i] = start;
        }
        for (int64_t tap = 0; tap < band.tap_count; tap++) {
            const VECTOR weight =
                kind == TARRY__SLIDE_WEIGH ? ((VECTOR *)band.weights)[tap] : start;
            const int64_t offset = band.taps[tap];
            EACH(i, OUTPUTS)
            totals[i] = NAME(combine)(kind, totals[i], AT(corners[i], offset), weight);
        }
        EACH(i, OUTPUTS) {
            if (kind == TARRY__SLIDE_MEAN) {
                probe += totals[i] * 0;
                totals[i] /= (REAL)band.facts[first + i];
            }
            ((VECTOR *)band.values)[first + i] =
                kind == TARRY__SLIDE_MAX ? totals[i] : NAME(settle_nan)(totals[i]);
        }
        if (kind == TARRY__SLIDE_MEAN && ANY(probe != 0))
            NAME(average_again)(shared, first);
    }
}

static void NAME(slide)(const tarry__bundle_band *band, tarry__slide_kind kind) {
    if (kind == TARRY__SLIDE_WEIGH)
        NAME(slide_blocks)(band, TARRY__SLIDE_WEIGH);
    else if (kind == TARRY__SLIDE_MAX)
        NAME(slide_blocks)(band, TARRY__SLIDE_MAX);
    else
        NAME(slide_blocks)(band, TARRY__SLIDE_MEAN);
}

static void NAME(spread)(const tarry__bundle_band *shared, tarry__slide_kind kind) {
    const tarry__bundle_band band = *shared;
    const VECTOR *values = band.values, *weights = band.weights;
    for (int64_t i = 0; i < band.count; i++) {
        char *corner = band.padded + band.corners[i];
        const VECTOR value =
            kind == TARRY__SLIDE_WEIGH ? values[i] : values[i] / (REAL)band.facts[i];
        for (int64_t tap = 0; tap < band.tap_count && kind == TARRY__SLIDE_WEIGH; tap++) {
            VECTOR *sum = &AT(corner, band.taps[tap]);
            *sum = FMA(value, weights[tap], *sum);
        }
        for (int64_t tap = 0; tap < band.tap_count && kind != TARRY__SLIDE_WEIGH; tap++)
            AT(corner, band.taps[tap]) += value;
    }
}

/* Each value goes to the first tap that sees its window's peak. The padding is -inf, and so could
 * do that too, but not before the first tap inside. */
TARRY__INLINE void NAME(route_block)(const tarry__bundle_band *band, char *to, int64_t first,
                                     int64_t step) {
    VECTOR peaks[ROUTED_OUTPUTS], left[ROUTED_OUTPUTS];
    int64_t corners[ROUTED_OUTPUTS], starts[ROUTED_OUTPUTS];
    EACH(i, ROUTED_OUTPUTS) {
        const int64_t output = tarry__smaller(first + i * step, band->count - 1);
        peaks[i] = SPLAT(-INFINITY);
        left[i] = ((const VECTOR *)band->values)[output];
        corners[i] = band->corners[output];
        starts[i] = output == first + i * step ? (int64_t)band->facts[output] : band->tap_count;
    }
    for (int64_t tap = 0; tap < band->tap_count; tap++) {
        const char *from = band->padded + band->taps[tap];
        EACH(i, ROUTED_OUTPUTS)
        peaks[i] = NAME(combine)(TARRY__SLIDE_MAX, peaks[i], AT(from, corners[i]), peaks[i]);
    }
    for (int64_t tap = 0; tap < band->tap_count; tap++) {
        const char *from = band->padded + band->taps[tap];
        char *sums = to + band->taps[tap];
        EACH(i, ROUTED_OUTPUTS) {
            if (tap < starts[i])
                continue;
            const VECTOR seen = AT(from, corners[i]);
            /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
            const MASK given = ((seen == peaks[i]) | (seen != seen)) & (MASK)left[i];
            AT(sums, corners[i]) += (VECTOR)given;
            left[i] = (VECTOR)((MASK)left[i] ^ given);
        }
    }
}

/* A block's outputs lie far apart, so that they do not wait for each other's sums. */
static void NAME(route)(const tarry__bundle_band *shared, void *to) {
    const tarry__bundle_band band = *shared;
    const int64_t step = tarry__divide_up(band.count, ROUTED_OUTPUTS);
    for (int64_t first = 0; first < step; first++)
        NAME(route_block)(&band, to, first, step);
}

/* Makes `peak` the later one where that wins, and tells where. */
TARRY__INLINE MASK NAME(contest)(VECTOR *peak, VECTOR later) {
    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
    const MASK wins = ~(later <= *peak) & (*peak == *peak);
    *peak = SELECT(wins, later, *peak);
    return wins;
}

/* Takes the first `count` lanes of two lines. Both lanes of a square work out the same. */
TARRY__INLINE void NAME(route_lanes)(REAL *to, const REAL *from, const REAL *values, int64_t width,
                                     int64_t count) {
    MASK lanes = {0}, is_winner[2];
    EACH(lane, LANES) lanes[lane] = lane;
    VECTOR peaks[2];
    EACH(i, 2) {
        const VECTOR line = count < LANES ? (VECTOR)load_first_bytes(from + i * width, count * SIZE)
                                          : NAME(tarry__load)(from + i * width);
        peaks[i] = NAME(shuffle)(line, line, lanes & ~1);
        is_winner[i] =
            NAME(contest)(&peaks[i], NAME(shuffle)(line, line, lanes | 1)) ^ ((lanes & 1) == 0);
    }
    const MASK is_lower = NAME(contest)(&peaks[0], peaks[1]);
    VECTOR given = (VECTOR)load_first_bytes(values, count / 2 * SIZE);
    given = NAME(shuffle)(given, given, lanes >> 1) + 0; /* as a sum, it is never -0 */
    EACH(i, 2) {
        const VECTOR line = (VECTOR)((MASK)given & is_winner[i] & (i ? is_lower : ~is_lower));
        if (count < LANES)
            store_first_bytes(to + i * width, (bits)line, count * SIZE);
        else
            NAME(tarry__store)(to + i * width, line);
    }
}

static void NAME(route_squares)(void *to, const void *from, const void *values, int64_t pairs,
                                int64_t width) {
    for (int64_t pair = 0; pair < pairs; pair++) {
        REAL *sums = (REAL *)to + 2 * pair * width;
        const REAL *lines = (const REAL *)from + 2 * pair * width,
                   *given = (const REAL *)values + pair * (width / 2);
        if (width < LANES)
            NAME(route_lanes)(sums, lines, given, width, width);
        for (int64_t done = 0; done < width && width >= LANES; done += LANES) {
            const int64_t x = tarry__smaller(done, width - LANES);
            NAME(route_lanes)(sums + x, lines + x, given + x / 2, width, LANES);
        }
    }
}

/* The last vector steps back to fit. */
TARRY__INLINE int64_t NAME(find_winner)(const REAL *plane, int64_t size) {
    MASK lanes = {0};
    EACH(lane, LANES) lanes[lane] = lane;
    VECTOR peak = NAME(tarry__load)(plane + size - LANES);
    for (int64_t i = 0; i < size - LANES; i += LANES)
        peak = NAME(combine)(TARRY__SLIDE_MAX, peak, NAME(tarry__load)(plane + i), peak);
    EACH(round, __builtin_ctz(LANES))
    peak = NAME(combine)(TARRY__SLIDE_MAX, peak, NAME(shuffle)(peak, peak, lanes ^ (1 << round)),
                         peak);
    /* Going backwards takes no branch on the data. */
    int64_t winner = 0;
    for (int64_t end = size; end > 0; end -= LANES) {
        const int64_t first = tarry__larger(0, end - LANES);
        const VECTOR seen = NAME(tarry__load)(plane + first);
        /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
        const int64_t byte = first_set_byte((bits)((seen == peak) | (seen != seen)));
        winner = byte < 0 ? winner : first + byte / SIZE;
    }
    return winner;
}

static void NAME(route_planes)(void *to, const void *from, const void *values, int64_t planes,
                               int64_t size) {
    memset(to, 0, (size_t)(planes * size * SIZE));
    for (int64_t plane = 0; plane < planes; plane++)
        ((REAL *)to)[plane * size + NAME(find_winner)((const REAL *)from + plane * size, size)] +=
            ((const REAL *)values)[plane];
}

static void NAME(correlate)(const tarry__bundle_band *shared) {
    const tarry__bundle_band band = *shared;
    for (int64_t tap = 0; tap < band.tap_count; tap += TAPS) {
        const char *taps[TAPS];
        EACH(i, TAPS) taps[i] = band.padded + band.taps[tap + i];
        for (int64_t first = 0; first < band.count; first += LONGEST_CHAIN) {
            VECTOR sums[TAPS];
            EACH(i, TAPS) sums[i] = (VECTOR){0};
            for (int64_t at = first; at < tarry__smaller(first + LONGEST_CHAIN, band.count); at++) {
                const VECTOR value = ((const VECTOR *)band.values)[at];
                EACH(i, TAPS)
                sums[i] = FMA(AT(taps[i], band.corners[at]), value, sums[i]);
            }
            EACH(i, TAPS)((VECTOR *)band.weights)[tap + i] += sums[i];
        }
    }
}

#undef AT
#undef LANES
#undef SIZE
