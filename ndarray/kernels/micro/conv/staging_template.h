/* For window_template.h: the ways into and out of the layout of staging.h. */

/* Some strips of every line of one copy. Whole vectors are stored, so the last strip of a line runs
 * over into the next line, which is written later. */
TARRY__INLINE void NAME(stage_strips)(const tarry__staging *staging, ELEMENT *to,
                                      const ELEMENT *from, int64_t layer, int64_t row,
                                      const reader *readers, int64_t count, bool prefetches) {
    const uintptr_t ahead = CHANNELS_AHEAD * (uintptr_t)tarry__window_inputs(&staging->window);
    for (int64_t y = 0; y < staging->axes[1].length; y++) {
        const int64_t line = find_line(&staging->window, &(strip){.at = {0, y}}, layer, row);
        for (int64_t item = 0; item < staging->items; item++, to += staging->axes[2].length) {
            if (line < 0) {
                for (int64_t i = 0; i < count; i++)
                    NAME(write)(to + i * LANES, SPLAT(0), LANES);
                continue;
            }
            const ELEMENT *source = from + item * staging->item_stride + line;
            for (int64_t i = 0; i < count; i++) {
                if (prefetches)
                    __builtin_prefetch(
                        (const void *)((uintptr_t)source +
                                       (ahead + (uintptr_t)readers[i].first) * SIZE));
                NAME(write)(to + i * LANES, NAME(read)(&readers[i], source, SPLAT(0)), LANES);
            }
        }
    }
}

/* Short lines are the commonest, and their readers can stay in registers. */
TARRY__INLINE void NAME(stage_copy)(const tarry__staging *staging, ELEMENT *to, const ELEMENT *from,
                                    int64_t layer, int64_t row, const reader *readers,
                                    int64_t count, bool prefetches) {
    if (count > 2 || readers[0].method != READ_ALL || readers[count - 1].method != READ_ALL) {
        NAME(stage_strips)(staging, to, from, layer, row, readers, count, prefetches);
        return;
    }
    reader near[] = {readers[0], readers[count - 1]};
    near[0].method = near[1].method = READ_ALL;
    if (count == 1)
        NAME(stage_strips)(staging, to, from, layer, row, near, 1, prefetches);
    else
        NAME(stage_strips)(staging, to, from, layer, row, near, 2, prefetches);
}

/* The strips from `x` on, of all the copies for one column of taps. */
TARRY__INLINE void NAME(stage_column)(const tarry__staging *staging, ELEMENT *to,
                                      const ELEMENT *from, int64_t column, int64_t x) {
    const tarry__staged_axis *axes = staging->axes;
    const int64_t inputs = tarry__window_inputs(&staging->window);
    const int64_t end = axes[1].length * staging->items * axes[2].length;
    reader readers[STAGED_STRIPS];
    int64_t count = 0, at = x;
    do {
        const strip outputs = {.at = {0, 0, at}, .count = clamp(axes[2].length - at, LANES)};
        readers[count++] = make_reader(&staging->window.axes[2], &outputs, column, SIZE);
    } while ((at += LANES) < axes[2].length && count < STAGED_STRIPS);
    for (int64_t channel = 0; channel < staging->channels; channel++) {
        ELEMENT *copy = to + channel * staging->channel_pitch + column * staging->copy_pitch;
        const ELEMENT *plane = from + channel * inputs;
        for (int64_t layer = 0; layer < axes[0].copies; layer++) {
            for (int64_t row = 0; row < axes[1].copies; row++) {
                /* Stale bits in the slack could be subnormal, which is slow. */
                if (at >= axes[2].length)
                    NAME(write)(copy + end, SPLAT(0), LANES);
                NAME(stage_copy)(staging, copy + x, plane, layer, row, readers, count, column == 0);
                copy += axes[2].copies * staging->copy_pitch;
            }
        }
    }
}

/* A line's last strips come first, so that what they run over is yet to be written. */
static void NAME(stage)(const tarry__staging *shared, void *to, const void *from) {
    /* The compiler can see that no store changes a copy. */
    const tarry__staging staging = *shared;
    const int64_t step = STAGED_STRIPS * LANES;
    for (int64_t column = 0; column < staging.axes[2].copies; column++)
        for (int64_t x = (staging.axes[2].length - 1) / step * step; x >= 0; x -= step)
            NAME(stage_column)(&staging, to, from, column, x);
}

static void NAME(unstage)(void *to, const int64_t *strides, const void *from,
                          const int64_t *shape) {
    const int64_t items = shape[0], height = shape[2], width = shape[3];
    const int64_t item_stride = strides[0], line_stride = strides[2], stride = strides[3];
    const ELEMENT *sums = from;
    for (int64_t y = 0; y < height; y++) {
        for (int64_t item = 0; item < items; item++, sums += width) {
            ELEMENT *line = (ELEMENT *)to + item * item_stride + y * line_stride;
            if (stride == 1) {
                for (int64_t x = 0; x < width; x += LANES)
                    NAME(write)(line + x, NAME(tarry__load)(sums + x), clamp(width - x, LANES));
                continue;
            }
#pragma GCC unroll 4
            for (int64_t x = 0; x < width; x++)
                line[x * stride] = sums[x];
        }
    }
}

static void NAME(add)(void *to, const void *from, int64_t count) {
    ELEMENT *restrict sums = to;
    const ELEMENT *restrict terms = from;
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}
