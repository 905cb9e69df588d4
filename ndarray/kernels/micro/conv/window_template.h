/* For window_loops.c: the loops for one ELEMENT type. NAME() adds its suffix, MASK is the type of
 * its comparisons, and LOWEST is its least value. */

#define VECTOR NAME(vector)
#define SIZE ((int64_t)sizeof(ELEMENT))
#define LANES (TARRY__VECTOR_BYTES / SIZE)
#define SPLAT(value) ((ELEMENT)(value) - (VECTOR){0})

typedef ELEMENT VECTOR __attribute__((vector_size(TARRY__VECTOR_BYTES)));

TARRY__INLINE VECTOR NAME(even_lanes)(VECTOR low, VECTOR high) {
#ifdef __clang__
    VECTOR even = low;
    for (int lane = 0; lane < LANES / 2; lane++) {
        even[lane] = low[2 * lane];
        even[LANES / 2 + lane] = high[2 * lane];
    }
    return even;
#else
    MASK picks = {0};
    for (int lane = 0; lane < LANES; lane++)
        picks[lane] = 2 * lane;
    return __builtin_shuffle(low, high, picks);
#endif
}

__attribute__((noinline)) static VECTOR NAME(read_singly)(const ELEMENT *line, int64_t index,
                                                          int64_t stride, int64_t width,
                                                          int64_t count, VECTOR values) {
    for (int64_t lane = 0; lane < count; lane++, index += stride)
        if (index >= 0 && index < width)
            values[lane] = line[index];
    return values;
}

TARRY__INLINE VECTOR NAME(read)(const reader *taps, const ELEMENT *line, VECTOR fill) {
    if (__builtin_expect(taps->method == READ_SINGLY, 0))
        return NAME(read_singly)(line, taps->first, taps->stride, taps->width, taps->count, fill);
    uintptr_t address = (uintptr_t)line + (uintptr_t)taps->first * SIZE;
    VECTOR low = (VECTOR)load_words(address, taps->masks[0], (bits)fill);
    if (taps->method == READ_ALL)
        return low;
    return NAME(even_lanes)(
        low, (VECTOR)load_words(address + TARRY__VECTOR_BYTES, taps->masks[1], (bits)fill));
}

TARRY__INLINE void NAME(write)(ELEMENT *to, VECTOR values, int64_t count) {
    if (count == LANES)
        memcpy(to, &values, sizeof values);
    else
        store_first_bytes(to, (bits)values, count * SIZE);
}

TARRY__INLINE VECTOR NAME(combine)(tarry__slide_kind kind, VECTOR total, VECTOR values,
                                   const ELEMENT *weights, int64_t tap) {
#if IS_FLOAT
    if (kind == TARRY__SLIDE_WEIGH)
        return NAME(tarry__multiply_add)(values, SPLAT(weights[tap]), total);
    if (kind != TARRY__SLIDE_MAX)
        return total + values;
    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
    MASK wins = (values > total) | (values != values);
#else
    (void)kind, (void)weights, (void)tap;
    MASK wins = values > total;
#endif
    return (VECTOR)((wins & (MASK)values) | (~wins & (MASK)total));
}

/* Combines all taps of a strip into `totals`. Pooling skips the padding, which may be vast. */
TARRY__INLINE void NAME(visit_taps)(tarry__slide_kind kind, const tarry__window *window,
                                    const tarry__plane *planes, const strip *outputs, VECTOR fill,
                                    bool shrinks, VECTOR *totals) {
    const tarry__window_axis *axes = window->axes;
    tarry__range layers = {0, axes[0].taps}, rows = {0, axes[1].taps}, columns = {0, axes[2].taps};
    if (kind != TARRY__SLIDE_WEIGH) {
        layers = tarry__window_inside(&axes[0], outputs->at[0]);
        rows = tarry__window_inside(&axes[1], outputs->at[1]);
        columns = columns_inside(&axes[2], outputs);
    }
    for (int64_t layer = layers.begin; layer < layers.end; layer++)
        for (int64_t column = columns.begin; column < columns.end; column++) {
            reader taps = make_reader(&axes[2], outputs, column, SIZE);
            for (int64_t row = rows.begin; row < rows.end; row++) {
                int64_t line = find_line(window, outputs, layer, row), tap = 0;
                if (kind == TARRY__SLIDE_WEIGH)
                    tap = (layer * axes[1].taps + row) * axes[2].taps + column;
                EACH_PLANE {
                    const ELEMENT *from = planes[plane].from;
                    VECTOR values = line < 0 ? fill : NAME(read)(&taps, from + line, fill);
                    if (shrinks)
                        values *= (ELEMENT)TARRY__SLIDE_SHRINK;
                    totals[plane] =
                        NAME(combine)(kind, totals[plane], values, planes[plane].weights, tap);
                }
            }
        }
}

#if IS_FLOAT

TARRY__INLINE VECTOR NAME(settle_nan)(VECTOR sums) {
    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
    const MASK is_number = sums == sums;
    return (VECTOR)((is_number & (MASK)sums) | (~is_number & (MASK)((VECTOR){0} + (ELEMENT)NAN)));
}

/* One strip of each of these lines. The weights and the readers stay in registers all the way. */
TARRY__INLINE void NAME(descend)(const tarry__window *window, const tarry__plane *plane,
                                 const strip *outputs, tarry__range lines, const reader *columns,
                                 read_method method) {
    const tarry__window_axis down = window->axes[1], across = window->axes[2];
    const ELEMENT *from = plane->from;
    ELEMENT *to = (ELEMENT *)plane->to + outputs->at[2];
    VECTOR bias = SPLAT(plane->bias ? *(const ELEMENT *)plane->bias : 0), weights[9];
    reader taps[3] = {columns[0], columns[1], columns[2]};
    taps[0].method = taps[1].method = taps[2].method = method;
    for (int tap = 0; tap < 9; tap++)
        weights[tap] = SPLAT(((const ELEMENT *)plane->weights)[tap]);

    for (int64_t line = lines.begin; line < lines.end; line++) {
        VECTOR total = bias, values[3][3] = {0};
#pragma GCC unroll 3
        for (int row = 0; row < 3; row++) {
            int64_t y = tarry__window_source(&down, line, row);
            if (y >= 0 && y < down.input)
                for (int column = 0; column < 3; column++)
                    values[row][column] =
                        NAME(read)(&taps[column], from + y * across.input, SPLAT(0));
        }
        for (int column = 0; column < 3; column++)
            for (int row = 0; row < 3; row++)
                total = NAME(tarry__multiply_add)(values[row][column], weights[3 * row + column],
                                                  total);
        NAME(write)(to + line * across.output, NAME(settle_nan)(total), outputs->count);
    }
}

/* Computes the whole lines that start at these positions. */
static void NAME(weigh_3x3)(const tarry__window *window, const tarry__plane *plane,
                            tarry__range positions) {
    const tarry__window_axis *across = &window->axes[2];
    int64_t width = across->output;
    tarry__range lines = {(positions.begin + width - 1) / width,
                          (positions.end + width - 1) / width};
    for (int64_t x = 0; x < width; x += LANES) {
        strip outputs = {.at = {0, 0, x}, .count = clamp(width - x, LANES)};
        reader columns[3];
        for (int column = 0; column < 3; column++)
            columns[column] = make_reader(across, &outputs, column, SIZE);
        /* Only the outer columns can be the first to meet an edge. */
        if (columns[0].method == READ_SINGLY || columns[2].method == READ_SINGLY)
            NAME(descend)(window, plane, &outputs, lines, columns, READ_SINGLY);
        else if (columns[0].method == READ_ALL)
            NAME(descend)(window, plane, &outputs, lines, columns, READ_ALL);
        else
            NAME(descend)(window, plane, &outputs, lines, columns, READ_EVERY_OTHER);
    }
}

static VECTOR NAME(divisors)(tarry__slide_kind kind, const tarry__window *window, strip outputs) {
    const tarry__window_axis *axes = window->axes;
    VECTOR counts = SPLAT(axes[2].taps);
    /* Only the lanes at either end can lack taps. */
    int64_t first = outputs.at[2], low = 0, high = outputs.count - 1, count = 0;
    while (low <= high &&
           (count = tarry__taps_averaged(kind, &axes[2], first + low)) < axes[2].taps)
        counts[low++] = (ELEMENT)count;
    while (low < high &&
           (count = tarry__taps_averaged(kind, &axes[2], first + high)) < axes[2].taps)
        counts[high--] = (ELEMENT)count;
    return counts * (ELEMENT)(tarry__taps_averaged(kind, &axes[0], outputs.at[0]) *
                              tarry__taps_averaged(kind, &axes[1], outputs.at[1]));
}

/* `totals` are zeros. A sum that is not finite may only have overflowed, and is made again. */
TARRY__INLINE void NAME(average)(tarry__slide_kind kind, const tarry__window *window,
                                 const tarry__plane *planes, const strip *outputs, VECTOR *totals) {
    NAME(visit_taps)(TARRY__SLIDE_MEAN, window, planes, outputs, SPLAT(0), false, totals);
    VECTOR divisors = NAME(divisors)(kind, window, *outputs), probe = {0};
    EACH_PLANE {
        probe += totals[plane] * 0;
        totals[plane] = NAME(settle_nan)(totals[plane] / divisors);
    }
    if (__builtin_expect(first_set_byte((bits)(probe != 0)) < 0, 1))
        return;
    VECTOR shrunk[PLANES] = {0};
    NAME(visit_taps)(TARRY__SLIDE_MEAN, window, planes, outputs, SPLAT(0), true, shrunk);
    EACH_PLANE {
        MASK is_finite = totals[plane] * 0 == 0;
        VECTOR again = NAME(settle_nan)(shrunk[plane] / divisors / (ELEMENT)TARRY__SLIDE_SHRINK);
        totals[plane] = (VECTOR)((is_finite & (MASK)totals[plane]) | (~is_finite & (MASK)again));
    }
}

#endif

static void NAME(slide)(tarry__slide_kind kind, const tarry__window *window,
                        const tarry__plane *planes, tarry__range positions) {
#if IS_FLOAT
    if (kind == TARRY__SLIDE_WEIGH && is_3x3(window)) {
        for (int plane = 0; plane < PLANES; plane++)
            if (plane == 0 || planes[plane].to != planes[plane - 1].to)
                NAME(weigh_3x3)(window, &planes[plane], positions);
        return;
    }
#endif
    strip outputs = strip_at(window, positions.begin);
    while (next_strip(&outputs, window, LANES, positions.end)) {
        VECTOR totals[PLANES] = {0};
        if (kind == TARRY__SLIDE_MAX) {
            EACH_PLANE totals[plane] = SPLAT(LOWEST);
            NAME(visit_taps)
            (TARRY__SLIDE_MAX, window, planes, &outputs, SPLAT(LOWEST), false, totals);
#if IS_FLOAT
        } else if (kind == TARRY__SLIDE_WEIGH) {
            if (planes->bias)
                EACH_PLANE totals[plane] = SPLAT(*(const ELEMENT *)planes[plane].bias);
            NAME(visit_taps)(TARRY__SLIDE_WEIGH, window, planes, &outputs, SPLAT(0), false, totals);
            EACH_PLANE totals[plane] = NAME(settle_nan)(totals[plane]);
        } else {
            NAME(average)(kind, window, planes, &outputs, totals);
#endif
        }
        EACH_PLANE {
            ELEMENT *to = planes[plane].to;
            NAME(write)(to + outputs.position, totals[plane], outputs.count);
        }
    }
}

#if IS_FLOAT
#include "ndarray/kernels/micro/conv/staging_template.h"
#endif

#undef VECTOR
#undef SIZE
#undef LANES
#undef SPLAT
#undef NAME
#undef ELEMENT
#undef MASK
#undef LOWEST
#undef IS_FLOAT
