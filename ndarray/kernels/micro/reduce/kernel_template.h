/* A template for dtype_template.h: the kernels of one kind. It takes, and undefines:
 *
 *     KIND              a suffix for names
 *     COMBINE(a, b)     on vectors
 *     IDENTITY          the element that COMBINE ignores
 *     TERM(deviation)   optional: what to sum, given a vector of x - center
 *     BEATS(a, b)       optional: for max and min, the order, which adds the ranked kernels */

#ifdef TERM
#define TERMS(from, count, center) TERM(TYPED(load)(from, count) - (center))
#define CENTER(expression) (expression)
#else
#define TERMS(from, count, center) ((void)(center), TYPED(load)(from, count))
#define CENTER(expression) ((VECTOR){0})
#endif

/* A balanced tree has few roundings on any path, and leaves the processor independent work. The
 * loads go in address order, since any other order defeats its prefetcher. */
TARRY__INLINE VECTOR NAMED(eight)(const ELEMENT *x, int64_t stride, int64_t count, VECTOR center) {
    VECTOR terms[8];
#pragma GCC unroll 8
    for (int at = 0; at < 8; at++)
        terms[at] = TERMS(x + at * stride, count, center);
    VECTOR first = COMBINE(terms[0], terms[1]);
    first = COMBINE(first, COMBINE(terms[2], terms[3]));
    VECTOR second = COMBINE(terms[4], terms[5]);
    second = COMBINE(second, COMBINE(terms[6], terms[7]));
    return COMBINE(first, second);
}

TARRY__INLINE ELEMENT NAMED(across_lanes)(VECTOR total) {
#pragma GCC unroll 6
    for (unsigned half = TARRY__VECTOR_BYTES / 2; half >= SIZE; half /= 2)
        total = COMBINE(total, (VECTOR)second_bytes((bits)total, half));
    return total[0];
}

static void NAMED(rows)(void *partials, const tarry__reduce_terms *given) {
    const tarry__reduce_terms terms = *given;
    const VECTOR identity = TYPED(splat)(IDENTITY);
    const int64_t tail = terms.columns % LANES;
    const int64_t whole = terms.columns - tail;
    const bits in_tail = first_bytes(tail * SIZE);
    for (int64_t row = 0; row < terms.rows; row++) {
        const ELEMENT *x = (const ELEMENT *)terms.data + row * terms.stride;
        VECTOR center = CENTER(TYPED(splat)(((const ELEMENT *)terms.centers)[row]));
        if (whole == 0) {
            VECTOR few = TYPED(select)(in_tail, TERMS(x, tail, center), identity);
            ((ELEMENT *)partials)[row] = NAMED(across_lanes)(few);
            continue;
        }
        VECTOR total = identity;
        if (tail > 0)
            total = TYPED(select)(in_tail, TERMS(x + whole, tail, center), identity);
        int64_t at = 0;
        for (; at + 8 * LANES <= whole; at += 8 * LANES)
            total = COMBINE(total, NAMED(eight)(x + at, LANES, LANES, center));
        for (; at < whole; at += LANES)
            total = COMBINE(total, TERMS(x + at, LANES, center));
        ((ELEMENT *)partials)[row] = NAMED(across_lanes)(total);
    }
}

/* Reduces `rows` rows, eight or fewer, into the totals of `count` columns from `at` on. */
TARRY__INLINE void NAMED(strip)(ELEMENT *totals, const tarry__reduce_terms *terms, const ELEMENT *x,
                                int64_t rows, int64_t at, int64_t count) {
    VECTOR center = CENTER(TYPED(load)((const ELEMENT *)terms->centers + at, count));
    VECTOR total = TYPED(load)(totals + at, LANES);
    if (rows == 8)
        total = COMBINE(total, NAMED(eight)(x + at, terms->stride, count, center));
    else
        for (int64_t row = 0; row < rows; row++)
            total = COMBINE(total, TERMS(x + at + row * terms->stride, count, center));
    TYPED(store)(totals + at, total, LANES);
}

/* Goes across eight rows at a time, since the processor prefetches only along a few rows. */
static void NAMED(columns)(void *partials, const tarry__reduce_terms *given) {
    const tarry__reduce_terms terms = *given;
    const int64_t tail = terms.columns % LANES;
    const int64_t whole = terms.columns - tail;
    ELEMENT *totals = partials;
    for (int64_t at = 0; at < terms.columns; at += LANES)
        TYPED(store)(totals + at, TYPED(splat)(IDENTITY), LANES);
    for (int64_t row = 0; row < terms.rows; row += 8) {
        const ELEMENT *x = (const ELEMENT *)terms.data + row * terms.stride;
        int64_t rows = terms.rows - row < 8 ? terms.rows - row : 8;
        for (int64_t at = 0; at < whole; at += LANES)
            NAMED(strip)(totals, &terms, x, rows, at, LANES);
        if (tail > 0)
            NAMED(strip)(totals, &terms, x, rows, whole, tail);
    }
}

#ifndef TERM
static void NAMED(merge)(void *partials, const void *later, int64_t count) {
    for (int64_t at = 0; at < count; at += LANES) {
        int64_t part = count - at < LANES ? count - at : LANES;
        ELEMENT *totals = (ELEMENT *)partials + at;
        VECTOR more = TYPED(load)((const ELEMENT *)later + at, part);
        TYPED(store)(totals, COMBINE(TYPED(load)(totals, part), more), part);
    }
}
#endif

#ifdef BEATS
#include "ndarray/kernels/micro/reduce/ranked_template.h"
#endif

#undef KIND
#undef COMBINE
#undef IDENTITY
#undef TERM
#undef BEATS
#undef TERMS
#undef CENTER
