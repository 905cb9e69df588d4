/* A template for dtype_template.h: the kernels of one kind. It takes, and undefines:
 *
 *     KIND              a suffix for names
 *     COMBINE(a, b)     on vectors
 *     IDENTITY          the element that COMBINE ignores
 *     TERM(deviation)   optional: what to sum, given a vector of x - center
 *     BEATS(a, b)       optional: for max and min, the order, which adds the ranked kernels
 *     STORED            optional: the input's C type, which NAMED(read) widens */

#ifdef STORED
#define READ NAMED(read)
#define WIDENS
#else
#define STORED ELEMENT
#define READ TYPED(load)
#endif

#ifdef TERM
#define TERMS(from, count, center) TERM(READ(from, count) - (center))
#define HAS_CENTERS true
#define CENTER(expression) (expression)
#else
#define TERMS(from, count, center) ((void)(center), READ(from, count))
#define HAS_CENTERS false
#define CENTER(expression) ((VECTOR){0})
#endif

/* A balanced tree has few roundings on any path, and leaves the processor independent work. The
 * loads go in address order, since any other order defeats its prefetcher. */
SMALL_STEP VECTOR NAMED(eight)(const STORED *x, int64_t stride, int64_t count, VECTOR center) {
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

SMALL_STEP VECTOR NAMED(neighbours)(VECTOR a, VECTOR b) {
    return COMBINE(TYPED(alternate)(a, b, 0), TYPED(alternate)(a, b, 1));
}

/* Combines each `width` neighbouring lanes of some vectors, pairwise, into `results` partials.
 * `width` is a power of two, and there is room for three more vectors. */
static void NAMED(across_lanes)(ELEMENT *partials, int64_t results, VECTOR *totals, int64_t count,
                                int64_t width) {
    for (; width > 1; width /= 4) {
        totals[count] = totals[count + 1] = totals[count + 2] = TYPED(splat)(IDENTITY);
        if (width == 2) {
            for (int64_t at = 0; 2 * at < count; at++)
                totals[at] = NAMED(neighbours)(totals[2 * at], totals[2 * at + 1]);
            break;
        }
        count = (count + 3) / 4;
        for (int64_t at = 0; at < count; at++)
            totals[at] =
                NAMED(neighbours)(NAMED(neighbours)(totals[4 * at], totals[4 * at + 1]),
                                  NAMED(neighbours)(totals[4 * at + 2], totals[4 * at + 3]));
    }
    for (int64_t at = 0; at < results; at += LANES) {
        const int64_t count = results - at < LANES ? results - at : LANES;
        TYPED(store)(partials + at, totals[at / LANES], count);
    }
}

/* Rows with no gaps between them, of which a whole number fill a vector. */
static void NAMED(packed_rows)(ELEMENT *partials, const STORED *x, int64_t rows, int64_t columns) {
    VECTOR totals[VECTORS_AT_ONCE + 3];
    for (int64_t left = rows * columns, size; left > 0; left -= size, x += size) {
        size = left < VECTORS_AT_ONCE * LANES ? left : VECTORS_AT_ONCE * LANES;
        int64_t count = size / LANES, results = size >> __builtin_ctzll((uint64_t)columns);
        for (int64_t at = 0; at < count; at++)
            totals[at] = READ(x + at * LANES, LANES);
        if (size % LANES)
            totals[count++] = READ(x + size / LANES * LANES, size % LANES);
        NAMED(across_lanes)(partials, results, totals, count, columns);
        partials += results;
    }
}

/* Gives each of `count` rows a vector of totals. */
TARRY__INLINE void NAMED(along_rows)(VECTOR *totals, const tarry__reduce_terms *terms,
                                     int64_t first, int64_t count) {
    const int64_t tail = terms->columns % LANES, whole = terms->columns - tail;
    const VECTOR identity = TYPED(splat)(IDENTITY);
    const bits in_tail = first_bytes(tail * SIZE);
    /* The tails of these rows are followed by more terms, so they need no partial load. */
    const int64_t followed =
        terms->stride != terms->columns ? 0 : terms->rows - (whole ? 1 : LANES);
    int64_t row = first;
    for (; !HAS_CENTERS && whole == 0 && row < first + count && row < followed; row++) {
        VECTOR few = READ((const STORED *)terms->data + row * terms->stride, LANES);
        totals[row - first] = TYPED(select)(in_tail, few, identity);
    }
    for (; row < first + count; row++) {
        const STORED *x = (const STORED *)terms->data + row * terms->stride;
        VECTOR center = CENTER(TYPED(splat)(((const ELEMENT *)terms->centers)[row]));
        VECTOR total = identity;
        if (tail > 0) {
            total = row < followed ? READ(x + whole, LANES) : READ(x + whole, tail);
#ifdef TERM
            total = TERM(TYPED(select)(in_tail, total - center, (VECTOR){0}));
#endif
            total = TYPED(select)(in_tail, total, identity);
        }
        int64_t at = 0;
        for (; at + 8 * LANES <= whole; at += 8 * LANES)
            total = COMBINE(total, NAMED(eight)(x + at, LANES, LANES, center));
        for (; at < whole; at += LANES)
            total = COMBINE(total, TERMS(x + at, LANES, center));
        totals[row - first] = total;
    }
}

/* The same for rows of `vectors` whole vectors and no tail, or one that more terms follow. */
TARRY__INLINE void NAMED(along_short_rows)(VECTOR *totals, const STORED *x, int64_t columns,
                                           int64_t count, int64_t vectors, bool has_tail) {
    const VECTOR identity = TYPED(splat)(IDENTITY);
    const bits in_tail = first_bytes(columns % LANES * SIZE);
    for (int64_t row = 0; row < count; row++, x += columns) {
        VECTOR total = identity;
        if (has_tail)
            total = TYPED(select)(in_tail, READ(x + vectors * LANES, LANES), identity);
#pragma GCC unroll 4
        for (int64_t at = 0; at < vectors; at++)
            total = COMBINE(total, READ(x + at * LANES, LANES));
        totals[row] = total;
    }
}

/* A loop of so few turns would cost more than its terms. Gives how many rows it has taken. */
static int64_t NAMED(short_rows)(VECTOR *totals, const tarry__reduce_terms *terms, int64_t first,
                                 int64_t count) {
    const int64_t columns = terms->columns;
    if (terms->stride != columns || columns < LANES || columns >= 5 * LANES || HAS_CENTERS ||
        sizeof(STORED) != SIZE)
        return 0;
    const int64_t vectors = columns / LANES;
    const bool has_tail = columns % LANES;
    count -= has_tail && first + count == terms->rows;
    const STORED *x = (const STORED *)terms->data + first * columns;
    if (vectors == 1)
        NAMED(along_short_rows)(totals, x, columns, count, 1, has_tail);
    else if (vectors == 2)
        NAMED(along_short_rows)(totals, x, columns, count, 2, has_tail);
    else if (vectors == 3)
        NAMED(along_short_rows)(totals, x, columns, count, 3, has_tail);
    else
        NAMED(along_short_rows)(totals, x, columns, count, 4, has_tail);
    return count;
}

/* Either way, a row's terms meet in the same order. */
static void NAMED(rows)(void *partials, const tarry__reduce_terms *given) {
    const tarry__reduce_terms terms = *given;
    if (!HAS_CENTERS && terms.stride == terms.columns && terms.columns <= LANES &&
        (terms.columns & (terms.columns - 1)) == 0) {
        NAMED(packed_rows)(partials, terms.data, terms.rows, terms.columns);
        return;
    }
    VECTOR totals[VECTORS_AT_ONCE + 3];
    for (int64_t first = 0; first < terms.rows; first += VECTORS_AT_ONCE) {
        int64_t count = terms.rows - first < VECTORS_AT_ONCE ? terms.rows - first : VECTORS_AT_ONCE;
        const int64_t done = NAMED(short_rows)(totals, &terms, first, count);
        NAMED(along_rows)(totals + done, &terms, first + done, count - done);
        NAMED(across_lanes)((ELEMENT *)partials + first, count, totals, count, LANES);
    }
}

/* Reduces `rows` rows, eight or fewer, into the totals of `count` columns from `at` on. */
TARRY__INLINE void NAMED(strip)(ELEMENT *totals, const tarry__reduce_terms *terms, const STORED *x,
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
        const STORED *x = (const STORED *)terms.data + row * terms.stride;
        int64_t rows = terms.rows - row < 8 ? terms.rows - row : 8;
        for (int64_t at = 0; at < whole; at += LANES)
            NAMED(strip)(totals, &terms, x, rows, at, LANES);
        if (tail > 0)
            NAMED(strip)(totals, &terms, x, rows, whole, tail);
    }
}

#if !defined(TERM) && !defined(WIDENS)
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
#undef HAS_CENTERS
#undef STORED
#undef READ
#undef WIDENS
