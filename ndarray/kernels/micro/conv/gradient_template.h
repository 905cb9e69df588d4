/* For window_template.h: the loops behind the gradients of pooling and of narrow convolutions. */

typedef INDEX NAME(indices) __attribute__((vector_size(TARRY__VECTOR_BYTES)));

static void NAME(add)(void *to, const void *from, int64_t count) {
    ELEMENT *restrict sums = to;
    const ELEMENT *restrict terms = from;
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

/* A reader whose spare lanes give the fill, whatever lies beside the strip. */
TARRY__INLINE reader NAME(exact_reader)(tarry__window_axis axis, const strip *outputs,
                                        int64_t tap) {
    const int64_t last = tarry__window_source(&axis, outputs->at[2] + outputs->count - 1, tap);
    axis.input = clamp(last + 1, axis.input);
    return make_reader(&axis, outputs, tap, SIZE);
}

/* A few neighbouring taps of one row of the window, of which the last may repeat. */
TARRY__INLINE void NAME(correlate_taps)(const tarry__staging *tile, const ELEMENT *from,
                                        const ELEMENT *outputs, const int64_t *output_strides,
                                        const int64_t *tap, VECTOR *sums) {
    const tarry__window_axis *axes = tile->window.axes;
    const tarry__window_axis itself = {axes[2].output, axes[2].output, 1, 1, 1, 0, 0};
    for (int64_t x = 0; x < axes[2].output; x += LANES) {
        strip part = {.at = {0, 0, x}, .count = clamp(axes[2].output - x, LANES)};
        const reader own = make_reader(&itself, &part, 0, SIZE);
        reader taps[CORRELATED_TAPS];
        for (int i = 0; i < CORRELATED_TAPS; i++)
            taps[i] = NAME(exact_reader)(axes[2], &part, clamp(tap[2] + i, axes[2].taps - 1));
        for (int64_t item = 0; item < tile->items; item++) {
            const ELEMENT *plane = from + item * tile->item_stride;
            const ELEMENT *results = outputs + item * output_strides[0];
            for (part.at[1] = 0; part.at[1] < axes[1].output; part.at[1]++) {
                const int64_t line = find_line(&tile->window, &part, tap[0], tap[1]);
                VECTOR factors =
                    NAME(read)(&own, results + part.at[1] * output_strides[2], SPLAT(0));
                for (int i = 0; i < CORRELATED_TAPS; i++) {
                    VECTOR seen =
                        line < 0 ? SPLAT(0) : NAME(read)(&taps[i], plane + line, SPLAT(0));
                    sums[i] = NAME(tarry__multiply_add)(seen, factors, sums[i]);
                }
            }
        }
    }
}

TARRY__INLINE ELEMENT NAME(sum_of_lanes)(VECTOR values) {
#pragma GCC unroll 4
    for (unsigned bytes = TARRY__VECTOR_BYTES / 2; bytes >= SIZE; bytes /= 2)
        values += (VECTOR)second_bytes((bits)values, bytes);
    return values[0];
}

static void NAME(correlate)(const tarry__staging *shared, const void *from, const void *outputs,
                            const int64_t *output_strides, void *sums, int64_t pitch) {
    const tarry__staging tile = *shared;
    const tarry__window_axis *axes = tile.window.axes;
    ELEMENT *to = sums;
    int64_t tap[TARRY__WINDOW_AXES];
    for (tap[0] = 0; tap[0] < axes[0].taps; tap[0]++)
        for (tap[1] = 0; tap[1] < axes[1].taps; tap[1]++)
            for (tap[2] = 0; tap[2] < axes[2].taps; tap[2] += CORRELATED_TAPS) {
                VECTOR totals[CORRELATED_TAPS] = {0};
                NAME(correlate_taps)(&tile, from, outputs, output_strides, tap, totals);
                for (int i = 0; i < CORRELATED_TAPS && tap[2] + i < axes[2].taps; i++, to += pitch)
                    *to += NAME(sum_of_lanes)(totals[i]);
            }
}

/* Where in its plane each window of a strip has its first maximum or NaN. All bits are set for one
 * that sees nothing above -inf. The indices of padding wrap, and never win. */
TARRY__INLINE void NAME(find_winners)(const tarry__window *window, const tarry__plane *planes,
                                      const strip *outputs, NAME(indices) * winners) {
    const tarry__window_axis *axes = window->axes;
    const tarry__range layers = tarry__window_inside(&axes[0], outputs->at[0]);
    const tarry__range rows = tarry__window_inside(&axes[1], outputs->at[1]);
    const tarry__range columns = columns_inside(&axes[2], outputs);
    NAME(indices) lanes = {0};
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = (INDEX)lane;
    lanes *= (INDEX)axes[2].stride;
    VECTOR peaks[PLANES];
    EACH_PLANE {
        peaks[plane] = SPLAT(LOWEST);
        winners[plane] = ~(NAME(indices)){0};
    }
    for (int64_t layer = layers.begin; layer < layers.end; layer++)
        for (int64_t row = rows.begin; row < rows.end; row++) {
            const int64_t line = find_line(window, outputs, layer, row);
            for (int64_t column = columns.begin; column < columns.end; column++) {
                const reader taps = make_reader(&axes[2], outputs, column, SIZE);
                const NAME(indices) places = lanes + (INDEX)(line + taps.first);
                EACH_PLANE {
                    const VECTOR peak = peaks[plane];
                    const VECTOR values = NAME(read)(
                        &taps, (const ELEMENT *)planes[plane].from + line, SPLAT(LOWEST));
                    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
                    const MASK stays = (values <= peak) | (peak != peak);
                    peaks[plane] = NAME(tarry__select)(stays, peak, values);
                    winners[plane] = (NAME(indices))NAME(tarry__select)(
                        stays, (VECTOR)winners[plane], (VECTOR)places);
                }
            }
        }
}

TARRY__INLINE void NAME(route_strip)(bool spreads, const tarry__window *window,
                                     const tarry__plane *plane, const strip *outputs,
                                     const INDEX *winners) {
    ELEMENT *to = plane->to;
    const ELEMENT *values = plane->weights;
    for (int64_t lane = 0, at = outputs->position; lane < outputs->count; lane++, at++) {
        int64_t place = (int64_t)winners[lane];
        if (__builtin_expect(winners[lane] == (INDEX)-1, 0) &&
            (place = first_inside(window, outputs->at[0], outputs->at[1], outputs->at[2] + lane)) <
                0) {
            if (!spreads)
                to[at] = 0;
        } else if (spreads) {
            to[place] += values[at];
        } else {
            to[at] = values[place];
        }
    }
}

static void NAME(route)(bool spreads, const tarry__window *shared, const tarry__plane *planes,
                        tarry__range positions) {
    const tarry__window window = *shared;
    strip outputs = strip_at(&window, positions.begin);
    while (next_strip(&outputs, &window, LANES, positions.end)) {
        NAME(indices) winners[PLANES];
        INDEX places[PLANES][LANES];
        NAME(find_winners)(&window, planes, &outputs, winners);
        EACH_PLANE memcpy(places[plane], &winners[plane], sizeof places[plane]);
        for (int plane = 0; plane < PLANES; plane++)
            if (plane == 0 || planes[plane].to != planes[plane - 1].to)
                NAME(route_strip)(spreads, &window, &planes[plane], &outputs, places[plane]);
    }
}

/* Adds to a line of the input what some outputs of one line give each of their rows. `others` is
 * the product of their divisors along the other axes. */
TARRY__INLINE void NAME(spread_along)(tarry__slide_kind kind, const tarry__window_axis *axis,
                                      ELEMENT *restrict line, ELEMENT *restrict shares,
                                      const ELEMENT *means, tarry__range outputs, ELEMENT others) {
    tarry__range whole = outputs;
    while (whole.begin < whole.end && !is_whole(axis, whole.begin))
        whole.begin++;
    while (whole.begin < whole.end && !is_whole(axis, whole.end - 1))
        whole.end--;
    if (whole.end - whole.begin < axis->taps)
        whole.begin = whole.end = outputs.end;
    for (int64_t x = whole.begin; x < whole.end; x++)
        shares[x] = means[x] / ((ELEMENT)axis->taps * others);
    for (int64_t tap = 0; tap < axis->taps && whole.begin < whole.end; tap++)
        for (int64_t x = whole.begin; x < whole.end; x++)
            line[tarry__window_source(axis, x, tap)] += shares[x];

    for (int64_t x = outputs.begin; x < outputs.end; x++) {
        if (x == whole.begin && (x = whole.end) == outputs.end)
            break;
        const tarry__range taps = tarry__window_inside(axis, x);
        const ELEMENT share = means[x] / ((ELEMENT)tarry__taps_averaged(kind, axis, x) * others);
        for (int64_t tap = taps.begin; tap < taps.end; tap++)
            line[tarry__window_source(axis, x, tap)] += share;
    }
}

static void NAME(spread_means)(tarry__slide_kind kind, const tarry__window *shared,
                               const tarry__plane *plane, tarry__range positions, void *room) {
    const tarry__window window = *shared;
    const tarry__window_axis *axes = window.axes;
    ELEMENT *line = room, *shares = line + axes[2].input;
    strip outputs = strip_at(&window, positions.begin);
    while (next_strip(&outputs, &window, axes[2].output, positions.end)) {
        const int64_t *at = outputs.at, last = at[2] + outputs.count - 1;
        const int64_t left = clamp(tarry__window_source(&axes[2], at[2], 0), axes[2].input);
        const int64_t width =
            clamp(tarry__window_source(&axes[2], last, axes[2].taps - 1) + 1, axes[2].input) - left;
        const ELEMENT others = (ELEMENT)(tarry__taps_averaged(kind, &axes[0], at[0]) *
                                         tarry__taps_averaged(kind, &axes[1], at[1]));
        memset(line + left, 0, (size_t)(width * SIZE));
        NAME(spread_along)
        (kind, &axes[2], line, shares, (const ELEMENT *)plane->from + outputs.position - at[2],
         (tarry__range){at[2], last + 1}, others);
        const tarry__range layers = tarry__window_inside(&axes[0], at[0]);
        const tarry__range rows = tarry__window_inside(&axes[1], at[1]);
        for (int64_t layer = layers.begin; layer < layers.end; layer++)
            for (int64_t row = rows.begin; row < rows.end; row++) {
                ELEMENT *to = (ELEMENT *)plane->to + find_line(&window, &outputs, layer, row);
                NAME(add)(to + left, line + left, width);
            }
    }
}
