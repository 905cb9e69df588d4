/* A template for dtype_template.h: the kernels that only floats have. */

/* Which of two NaNs a sum or a product passes on may differ from row to row. */
TARRY__INLINE VECTOR TYPED(settled)(VECTOR x) {
    return (VECTOR)((bits)x | (bits)TYPED(tarry__is_nan)(x));
}

/* A divisor need not fit the dtype, so division is in double. */
static void TYPED(ending)(void *partials, int64_t count, tarry__reduce_ending ending,
                          double divisor) {
    ELEMENT *values = partials;
    if (ending == TARRY__ENDING_DIVIDE || ending == TARRY__ENDING_DIVIDE_AND_ROOT)
        for (int64_t at = 0; at < count; at++)
            values[at] = (ELEMENT)(values[at] / divisor);
    for (int64_t at = 0; at < count; at += LANES) {
        int64_t part = count - at < LANES ? count - at : LANES;
        VECTOR x = TYPED(load)(values + at, part);
        if (ending == TARRY__ENDING_RECIPROCAL)
            x = 1 / x;
        else if (ending != TARRY__ENDING_DIVIDE)
            x = ending == TARRY__ENDING_LOG ? SLEEF(log, u10)(x) : SLEEF(sqrt, u05)(x);
        TYPED(store)(values + at, TYPED(settled)(x), part);
    }
}

TARRY__INLINE VECTOR TYPED(apply)(tarry__softmax_pass pass, VECTOR x, VECTOR center, VECTOR total) {
    if (pass == TARRY__PASS_EXPONENTIATE)
        return TYPED(tarry__exp)(x - center);
    return pass == TARRY__PASS_SCALE ? TYPED(settled)(x * total) : x - center - total;
}

TARRY__INLINE void TYPED(pass_rows)(tarry__softmax_pass pass, ELEMENT *to,
                                    tarry__reduce_terms terms, const ELEMENT *totals) {
    const int64_t tail = terms.columns % LANES;
    const int64_t whole = terms.columns - tail;
    for (int64_t row = 0; row < terms.rows; row++) {
        const ELEMENT *x = (const ELEMENT *)terms.data + row * terms.stride;
        ELEMENT *y = to + row * terms.stride;
        VECTOR center = TYPED(splat)(((const ELEMENT *)terms.centers)[row]);
        VECTOR total = TYPED(splat)(pass == TARRY__PASS_EXPONENTIATE ? 0 : totals[row]);
        for (int64_t at = 0; at < whole; at += LANES) {
            const VECTOR some = TYPED(load)(x + at, LANES);
            TYPED(store)(y + at, TYPED(apply)(pass, some, center, total), LANES);
        }
        if (tail > 0) {
            /* Padding with the center keeps spare lanes away from slow subnormals. */
            VECTOR last =
                TYPED(select)(first_bytes(tail * SIZE), TYPED(load)(x + whole, tail), center);
            TYPED(store)(y + whole, TYPED(apply)(pass, last, center, total), tail);
        }
    }
}

TARRY__INLINE void TYPED(pass_part)(tarry__softmax_pass pass, ELEMENT *to, const ELEMENT *from,
                                    const ELEMENT *centers, const ELEMENT *totals, int64_t count) {
    VECTOR x = TYPED(load)(from, count);
    VECTOR center = pass == TARRY__PASS_SCALE ? x : TYPED(load)(centers, count);
    VECTOR total = pass == TARRY__PASS_EXPONENTIATE ? x : TYPED(load)(totals, count);
    TYPED(store)(to, TYPED(apply)(pass, x, center, total), count);
}

TARRY__INLINE void TYPED(pass_columns)(tarry__softmax_pass pass, ELEMENT *to,
                                       tarry__reduce_terms terms, const ELEMENT *totals) {
    const int64_t tail = terms.columns % LANES, whole = terms.columns - tail;
    const ELEMENT *centers = terms.centers;
    for (int64_t row = 0; row < terms.rows; row++) {
        const ELEMENT *x = (const ELEMENT *)terms.data + row * terms.stride;
        ELEMENT *y = to + row * terms.stride;
        for (int64_t at = 0; at < whole; at += LANES)
            TYPED(pass_part)(pass, y + at, x + at, centers + at, totals + at, LANES);
        if (tail > 0)
            TYPED(pass_part)(pass, y + whole, x + whole, centers + whole, totals + whole, tail);
    }
}

TARRY__INLINE void TYPED(pass_terms)(tarry__softmax_pass pass, bool by_rows, void *to,
                                     const tarry__reduce_terms *terms, const void *totals) {
    if (by_rows)
        TYPED(pass_rows)(pass, to, *terms, totals);
    else
        TYPED(pass_columns)(pass, to, *terms, totals);
}

/* Each pass gets loops of its own. */
static void TYPED(softmax_pass)(tarry__softmax_pass pass, bool by_rows, void *to,
                                const tarry__reduce_terms *terms, const void *totals) {
    if (pass == TARRY__PASS_EXPONENTIATE)
        TYPED(pass_terms)(TARRY__PASS_EXPONENTIATE, by_rows, to, terms, totals);
    else if (pass == TARRY__PASS_SCALE)
        TYPED(pass_terms)(TARRY__PASS_SCALE, by_rows, to, terms, totals);
    else
        TYPED(pass_terms)(TARRY__PASS_SUBTRACT, by_rows, to, terms, totals);
}

/* Whole vectors are stored, and each covers the spare lanes of the last. */
static void TYPED(spread)(void *to_data, const void *from_data, int64_t count, int64_t width,
                          int64_t times) {
    ELEMENT *to = to_data;
    const ELEMENT *from = from_data;
    for (int64_t group = 0; group < count; group++, from += width, to += times * width) {
        if (width == 1) {
            for (int64_t at = 0; at < times; at += LANES)
                TYPED(store)(to + at, TYPED(splat)(*from), LANES);
            continue;
        }
        for (int64_t time = 0; time < times; time++)
            for (int64_t at = 0; at < width; at += LANES)
                TYPED(store)(to + time * width + at, TYPED(load)(from + at, LANES), LANES);
    }
}
