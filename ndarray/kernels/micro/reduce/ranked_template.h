/* A template for kernel_template.h: argmax or argmin. Each kernel finds the best value, and then
 * looks for its first place while the terms are in the cache. Any NaN in a line is its best value.
 */

TARRY__INLINE bits NAMED(is_best)(VECTOR x, VECTOR best) {
    return (bits)(x == best) | TYPED(nan_lanes)(x);
}

TARRY__INLINE void NAMED(rank)(void *partials, int64_t index, ELEMENT value, int64_t place) {
    tarry__ranked *ranked = (tarry__ranked *)partials + index;
    ranked->place = place;
    memcpy(ranked->value, &value, sizeof value);
}

TARRY__INLINE int64_t NAMED(find)(const ELEMENT *x, int64_t count, ELEMENT best) {
    int64_t at = 0;
    for (; at + 4 * LANES < count; at += 4 * LANES) {
        bits found = {0};
#pragma GCC unroll 4
        for (int vector = 0; vector < 4; vector++)
            found |=
                NAMED(is_best)(TYPED(load)(x + at + vector * LANES, LANES), TYPED(splat)(best));
        if (tarry__any_lane((tarry__vi64)found))
            break;
    }
    for (;; at += LANES) {
        int64_t part = count - at < LANES ? count - at : LANES;
        /* A match in the padding comes after the true one. */
        int64_t byte =
            first_set_byte(NAMED(is_best)(TYPED(load)(x + at, part), TYPED(splat)(best)));
        if (byte >= 0)
            return at + byte / SIZE;
    }
}

static void NAMED(rank_rows)(void *partials, const tarry__reduce_terms *terms) {
    ELEMENT best[MOST_RANKED];
    NAMED(rows)(best, terms);
    for (int64_t row = 0; row < terms->rows; row++) {
        const ELEMENT *x = (const ELEMENT *)terms->data + row * terms->stride;
        int64_t column = NAMED(find)(x, terms->columns, best[row]);
        NAMED(rank)(partials, row, best[row], terms->first_place + column);
    }
}

static void NAMED(rank_columns)(void *partials, const tarry__reduce_terms *given) {
    const tarry__reduce_terms terms = *given;
    ELEMENT best[MOST_RANKED];
    ELEMENT first_row[MOST_RANKED] = {0}; /* every dtype holds a row's number exactly */
    NAMED(columns)(best, given);
    for (int64_t row = terms.rows - 1; row >= 0; row--) {
        const ELEMENT *x = (const ELEMENT *)terms.data + row * terms.stride;
        VECTOR here = TYPED(splat)((ELEMENT)row);
        for (int64_t at = 0; at < terms.columns; at += LANES) {
            int64_t part = terms.columns - at < LANES ? terms.columns - at : LANES;
            bits found = NAMED(is_best)(TYPED(load)(x + at, part), TYPED(load)(best + at, LANES));
            VECTOR first = TYPED(select)(found, here, TYPED(load)(first_row + at, LANES));
            TYPED(store)(first_row + at, first, LANES);
        }
    }
    for (int64_t at = 0; at < terms.columns; at++)
        NAMED(rank)(partials, at, best[at], terms.first_place + (int32_t)first_row[at]);
}

static void NAMED(merge_ranked)(void *partials, const void *later, int64_t count) {
    tarry__ranked *holders = partials;
    const tarry__ranked *rivals = later;
    for (int64_t at = 0; at < count; at++) {
        ELEMENT holder;
        ELEMENT rival;
        memcpy(&holder, holders[at].value, sizeof holder);
        memcpy(&rival, rivals[at].value, sizeof rival);
        bool is_tie = rival == holder || (TYPED(is_nan)(rival) && TYPED(is_nan)(holder));
        bool wins = is_tie ? rivals[at].place < holders[at].place
                           : BEATS(rival, holder) || TYPED(is_nan)(rival);
        holders[at] = *(wins ? &rivals[at] : &holders[at]);
    }
}
