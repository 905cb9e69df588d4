/* The geometry of boxes.h. */
#include "ndarray/kernels/conv/boxes.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"

enum {
    LAST = TARRY__WINDOW_AXES - 1,
    WIDEST_VECTOR = 16,
};

int64_t tarry__box_count(const tarry__boxes *boxes) {
    int64_t count = 1;
    for (int i = 0; i < TARRY__BOX_AXES; i++)
        count *= tarry__divide_up(boxes->whole[i], boxes->part[i]);
    return count;
}

tarry__box tarry__box_at(const tarry__boxes *boxes, int64_t index) {
    tarry__box box = {0};
    for (int i = TARRY__BOX_AXES; i-- > 0;) {
        if (index > 0 && boxes->part[i] < boxes->whole[i]) {
            const int64_t along = tarry__divide_up(boxes->whole[i], boxes->part[i]);
            box.first[i] = index % along * boxes->part[i];
            index /= along;
        }
        box.count[i] = tarry__smaller(boxes->part[i], boxes->whole[i] - box.first[i]);
    }
    return box;
}

static int64_t even_part(int64_t whole, int64_t most) {
    return tarry__divide_up(whole, tarry__divide_up(whole, most));
}

tarry__boxes tarry__cut_terms(const tarry__window *window, int64_t channels, int64_t most) {
    const tarry__window_axis *axes = window->axes;
    tarry__boxes slices = {.whole = {channels, axes[0].taps, axes[1].taps, axes[2].taps}};
    for (int i = TARRY__BOX_AXES; i-- > 0;) {
        slices.part[i] = even_part(slices.whole[i], most);
        most = tarry__larger(1, most / slices.whole[i]);
    }
    return slices;
}

/* How many of `whole` units to take at a time, so that few lanes and few tiles are wasted. */
static int64_t fitting_part(int64_t whole, int64_t unit, int64_t most) {
    const int64_t even = even_part(whole, tarry__larger(1, most / unit));
    int64_t best = even, least = INT64_MAX;
    for (int64_t part = tarry__smaller(whole, tarry__larger(1, most / unit)), tries = 0;
         part > tarry__larger(0, even / 2) && tries < WIDEST_VECTOR; part--, tries++) {
        const int64_t rest = whole % part * unit;
        const int64_t cost = whole / part * (tarry__divide_up(part * unit, WIDEST_VECTOR) + 1) +
                             (rest > 0 ? tarry__divide_up(rest, WIDEST_VECTOR) + 1 : 0);
        if (cost <= least) {
            least = cost;
            best = part;
        }
    }
    return best;
}

tarry__boxes tarry__cut_outputs(const tarry__window *window, int64_t batch, int64_t most) {
    const int64_t height = window->axes[1].output, width = window->axes[2].output;
    tarry__boxes tiles = {{batch, window->axes[0].output, height, width}, {1, 1, 1, width}};
    if (width > most)
        tiles.part[3] = tarry__smaller(
            most, tarry__divide_up(even_part(width, most), WIDEST_VECTOR) * WIDEST_VECTOR);
    else if (height * width > most)
        tiles.part[2] = fitting_part(height, width, most);
    else {
        tiles.part[2] = height;
        /* One item's sums need no moving, which is worth more than filling its last vector. */
        if (2 * height * width <= most)
            tiles.part[0] = fitting_part(batch, height * width, most);
    }
    return tiles;
}

void tarry__window_flatten(tarry__window *window) {
    if (!tarry__window_is_pointwise(window))
        return;
    const int64_t size = tarry__window_outputs(window);
    for (int i = 0; i < TARRY__WINDOW_AXES; i++)
        window->axes[i] = (tarry__window_axis){1, 1, 1, 1, 1, 0, 0};
    window->axes[LAST].input = window->axes[LAST].output = size;
}

int64_t tarry__common_step(const tarry__window_axis *axis) {
    int64_t step = axis->dilation;
    for (int64_t other = axis->stride, rest; (rest = other % step) > 0; step = rest)
        other = step;
    return step;
}

static int64_t staged_length(const tarry__staged_axis *axis, int64_t outputs, int64_t taps) {
    return (outputs - 1) * axis->step + 1 + (taps - 1) / axis->copies * axis->shift;
}

static tarry__staged_axis plan_axis(const tarry__window_axis *axis, int64_t outputs, int64_t taps,
                                    bool may_shift) {
    const int64_t common = tarry__common_step(axis);
    tarry__staged_axis shared = {tarry__smaller(taps, axis->stride / common),
                                 axis->dilation / common, 1, 0};
    shared.length = staged_length(&shared, outputs, taps);
    return may_shift && shared.copies * shared.length < taps * outputs
               ? shared
               : (tarry__staged_axis){taps, 0, 1, outputs};
}

/* A plain copy of the line is the quickest to make, unless it has much that no tap reads. */
static void keep_stride(tarry__staged_axis *staged, const tarry__window_axis *axis, int64_t outputs,
                        int64_t taps) {
    tarry__staged_axis plain = {1, axis->dilation, axis->stride, 0};
    plain.length = staged_length(&plain, outputs, taps);
    if (plain.length <= staged->copies * staged->length)
        *staged = plain;
}

tarry__staging tarry__plan_staging(const tarry__window *window, const tarry__boxes *tiles,
                                   const tarry__boxes *slices, bool has_gaps) {
    const bool is_one_line = tiles->part[0] * tiles->part[2] == 1;
    tarry__staging plan = {.items = tiles->part[0], .channels = slices->part[0]};
    int64_t copies = 1, size = plan.items;
    for (int i = 0; i < TARRY__WINDOW_AXES; i++) {
        plan.axes[i] = plan_axis(&window->axes[i], tiles->part[1 + i], slices->part[1 + i],
                                 i == 1 || (i == LAST && (has_gaps || is_one_line)));
        if (i == LAST && has_gaps)
            keep_stride(&plan.axes[i], &window->axes[i], tiles->part[1 + i], slices->part[1 + i]);
        copies *= plan.axes[i].copies;
        size *= plan.axes[i].length;
    }
    /* An odd number of cache lines keeps the channels from competing for the same sets. */
    const int64_t lines = tarry__divide_up(size, TARRY__STAGING_SLACK) + 1;
    plan.copy_pitch = lines * TARRY__STAGING_SLACK;
    plan.channel_pitch = (copies * lines | 1) * TARRY__STAGING_SLACK;
    return plan;
}

tarry__staging tarry__aim_staging(const tarry__staging *plan, const tarry__window *window,
                                  const tarry__box *tile, const tarry__box *slice) {
    tarry__staging staging = *plan;
    staging.window = *window;
    staging.items = tile->count[0];
    staging.channels = slice->count[0];
    for (int i = 0; i < TARRY__WINDOW_AXES; i++) {
        tarry__window_axis *axis = &staging.window.axes[i];
        tarry__staged_axis *staged = &staging.axes[i];
        axis->before = -tarry__window_source(axis, tile->first[1 + i], slice->first[1 + i]);
        axis->stride /= staged->step;
        axis->output = tile->count[1 + i];
        axis->taps = slice->count[1 + i];
        staged->copies = tarry__smaller(staged->copies, axis->taps);
        staged->length = staged_length(staged, axis->output, axis->taps);
    }
    return staging;
}

void tarry__list_staged_taps(const tarry__staging *staging, int64_t *offsets) {
    const tarry__window_axis *axes = staging->window.axes;
    const tarry__staged_axis down = staging->axes[1], across = staging->axes[2];
    for (int64_t layer = 0; layer < axes[0].taps; layer++) {
        for (int64_t row = 0; row < axes[1].taps; row++) {
            const int64_t copy = (layer * down.copies + row % down.copies) * across.copies;
            int64_t start = row / down.copies * down.shift * staging->items * across.length;
            for (int64_t column = 0, next = 0; column < axes[2].taps; column++) {
                *offsets++ = (copy + next) * staging->copy_pitch + start;
                if (++next == across.copies) {
                    next = 0;
                    start += across.shift;
                }
            }
        }
    }
}

int64_t tarry__tap_source(const tarry__window *window, const int64_t *output, const int64_t *tap) {
    int64_t offset = 0;
    for (int i = 0; i < TARRY__WINDOW_AXES; i++) {
        const int64_t index = tarry__window_source(&window->axes[i], output[i], tap[i]);
        if (index < 0 || index >= window->axes[i].input)
            return -1;
        offset = offset * window->axes[i].input + index;
    }
    return offset;
}

void tarry__fold_sums(double *totals, void *sums, tarry_dtype dtype, int64_t count, bool starts) {
    for (int64_t i = 0; i < count; i++, totals += tarry__sum_doubles(dtype)) {
        void *sum = (char *)sums + i * (int64_t)tarry__dtype_size(dtype);
        const double term = tarry__load_float(sum, dtype);
        if (starts)
            tarry__sum_start(totals, dtype, term);
        else
            tarry__store_float(sum, dtype, tarry__sum_add(totals, dtype, term));
    }
}
