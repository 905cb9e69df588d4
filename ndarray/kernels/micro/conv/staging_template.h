/* For window_template.h: the ways into and out of the layout of staging.h. */

/* Some strips of every line of one copy. Whole vectors are stored, so the last strip of a line runs
 * over into the next line, which is written later. */
TARRY__INLINE void NAME(stage_strips)(const tarry__staging *staging, ELEMENT *to,
                                      const ELEMENT *from, int64_t layer, int64_t row,
                                      const reader *readers, int64_t count) {
    const int64_t ahead = CHANNELS_AHEAD * tarry__window_inputs(&staging->window);
    for (int64_t y = 0; y < staging->axes[1].length; y++) {
        const int64_t line = find_line(&staging->window, &(strip){.at = {0, y}}, layer, row);
        for (int64_t item = 0; item < staging->items; item++, to += staging->axes[2].length) {
            for (int64_t i = 0; i < count; i++) {
                VECTOR values = {0};
                __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)(ahead + item * staging->item_stride + line + readers[i].first) * SIZE));
                if (line >= 0)
                    values =
                        NAME(read)(&readers[i], from + item * staging->item_stride + line, values);
                NAME(write)(to + i * LANES, values, LANES);
            }
        }
    }
}

/* The strips from `x` on, of all the copies for one column of taps. */
TARRY__INLINE void NAME(stage_column)(const tarry__staging *staging, ELEMENT *to,
                                      const ELEMENT *from, int64_t column, int64_t x) {
    const tarry__staged_axis *axes = staging->axes;
    const int64_t inputs = tarry__window_inputs(&staging->window);
    const int64_t end = axes[1].length * staging->items * axes[2].length;
    reader readers[STAGED_STRIPS];
    int64_t count = 0, at = x;
    for (; count < STAGED_STRIPS && at < axes[2].length; at += LANES) {
        const strip outputs = {.at = {0, 0, at}, .count = clamp(axes[2].length - at, LANES)};
        readers[count++] = make_reader(&staging->window.axes[2], &outputs, column, SIZE);
    }
    for (int64_t channel = 0; channel < staging->channels; channel++) {
        ELEMENT *copy = to + channel * staging->channel_pitch + column * staging->copy_pitch;
        const ELEMENT *plane = from + channel * inputs;
        for (int64_t layer = 0; layer < axes[0].copies; layer++) {
            for (int64_t row = 0; row < axes[1].copies; row++) {
                /* Stale bits in the slack could be subnormal, which is slow. */
                if (at >= axes[2].length)
                    NAME(write)(copy + end, SPLAT(0), LANES);
                if (count == 1)
                    NAME(stage_strips)
                    (staging, copy + x, plane, layer, row, &(reader[]){*readers}[0], 1);
                else
                    NAME(stage_strips)(staging, copy + x, plane, layer, row, readers, count);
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
