/* A template for fold_dtype.h: the kernels that only floats have. */

/* A divisor need not fit the dtype, so division is in double. */
static void TYPED(finish)(void *partials, int64_t count, tarry__reduce_ending finish,
                          double divisor) {
    ELEMENT *values = partials;
    if (finish == TARRY__FINISH_DIVIDE || finish == TARRY__FINISH_DIVIDE_AND_ROOT)
        for (int64_t at = 0; at < count; at++)
            values[at] = (ELEMENT)(values[at] / divisor);
    if (finish == TARRY__FINISH_DIVIDE)
        return;
    for (int64_t at = 0; at < count; at += LANES) {
        int64_t part = count - at < LANES ? count - at : LANES;
        VECTOR x = TYPED(load)(values + at, part);
        if (finish == TARRY__FINISH_RECIPROCAL)
            x = 1 / x;
        else
            x = finish == TARRY__FINISH_LOG ? SLEEF(log, u10)(x) : SLEEF(sqrt, u05)(x);
        TYPED(store)(values + at, x, part);
    }
}

TARRY__INLINE VECTOR TYPED(apply)(tarry__softmax_step step, VECTOR x, VECTOR center, VECTOR total) {
    if (step == TARRY__STEP_EXPONENTIATE)
        return TYPED(tarry__exp)(x - center);
    return step == TARRY__STEP_SCALE ? x * total : x - center - total;
}

TARRY__INLINE void TYPED(step_rows)(tarry__softmax_step step, ELEMENT *to, tarry__reduce_leaf block,
                                    const ELEMENT *totals) {
    const int64_t tail = block.columns % LANES;
    const int64_t whole = block.columns - tail;
    for (int64_t row = 0; row < block.rows; row++) {
        const ELEMENT *x = (const ELEMENT *)block.data + row * block.stride;
        ELEMENT *y = to + row * block.stride;
        VECTOR center = TYPED(splat)(((const ELEMENT *)block.centers)[row]);
        VECTOR total = TYPED(splat)(step == TARRY__STEP_EXPONENTIATE ? 0 : totals[row]);
        for (int64_t at = 0; at < whole; at += LANES)
            TYPED(store)
        (y + at, TYPED(apply)(step, TYPED(load)(x + at, LANES), center, total), LANES);
        if (tail > 0) {
            /* Padding with the center keeps spare lanes away from slow subnormals. */
            VECTOR last =
                TYPED(select)(first_bytes(tail * SIZE), TYPED(load)(x + whole, tail), center);
            TYPED(store)(y + whole, TYPED(apply)(step, last, center, total), tail);
        }
    }
}

TARRY__INLINE void TYPED(step_columns)(tarry__softmax_step step, ELEMENT *to,
                                       tarry__reduce_leaf block, const ELEMENT *totals) {
    for (int64_t row = 0; row < block.rows; row++) {
        for (int64_t at = 0; at < block.columns; at += LANES) {
            int64_t part = block.columns - at < LANES ? block.columns - at : LANES;
            int64_t offset = row * block.stride + at;
            VECTOR x = TYPED(load)((const ELEMENT *)block.data + offset, part);
            VECTOR center = TYPED(load)((const ELEMENT *)block.centers + at, part);
            VECTOR total = step == TARRY__STEP_EXPONENTIATE ? x : TYPED(load)(totals + at, part);
            TYPED(store)(to + offset, TYPED(apply)(step, x, center, total), part);
        }
    }
}

TARRY__INLINE void TYPED(step_block)(tarry__softmax_step step, bool by_rows, void *to,
                                     const tarry__reduce_leaf *block, const void *totals) {
    if (by_rows)
        TYPED(step_rows)(step, to, *block, totals);
    else
        TYPED(step_columns)(step, to, *block, totals);
}

/* Each step gets loops of its own. */
static void TYPED(softmax_step)(tarry__softmax_step step, bool by_rows, void *to,
                                const tarry__reduce_leaf *block, const void *totals) {
    if (step == TARRY__STEP_EXPONENTIATE)
        TYPED(step_block)(TARRY__STEP_EXPONENTIATE, by_rows, to, block, totals);
    else if (step == TARRY__STEP_SCALE)
        TYPED(step_block)(TARRY__STEP_SCALE, by_rows, to, block, totals);
    else
        TYPED(step_block)(TARRY__STEP_SUBTRACT, by_rows, to, block, totals);
}
