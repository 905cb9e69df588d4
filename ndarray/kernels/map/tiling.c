/* Orders and merges the axes, chooses the shape of a tile, and finds each tile. */
#include "ndarray/kernels/map/tiling.h"

#include <stdlib.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/dtype.h"

enum {
    COLUMNS,
    ROWS
};

/* Adds an outer axis, as a part of the previous one if it continues that in every view. */
static void add_axis(tarry__tiling *tiling, size_t back, int64_t length) {
    tarry__tiling_axis *axis = &tiling->axes[tiling->ndim];
    bool merges = tiling->ndim > 0;
    for (size_t i = 0; i < tiling->view_count; i++) {
        axis->strides[i] = tarry__stride_from_end(tiling->views[i], back);
        merges = merges && axis->strides[i] == axis[-1].strides[i] * axis[-1].length;
    }
    axis->length = length;
    if (merges)
        axis[-1].length *= length;
    else
        tiling->ndim++;
}

static void gather_axes(tarry__tiling *tiling) {
    const tarry__view *first = tiling->views[0];
    size_t order[TARRY_MAX_NDIM];
    size_t count = 0;
    for (size_t back = 0; back < first->ndim; back++) {
        if (first->shape[first->ndim - 1 - back] == 1)
            continue;
        size_t at = count++;
        int64_t stride = llabs(tarry__stride_from_end(first, back));
        for (; at > 0 && llabs(tarry__stride_from_end(first, order[at - 1])) > stride; at--)
            order[at] = order[at - 1];
        order[at] = back;
    }
    tiling->ndim = 0;
    for (size_t i = 0; i < count; i++)
        add_axis(tiling, order[i], first->shape[first->ndim - 1 - order[i]]);
    for (; tiling->ndim <= ROWS; tiling->ndim++) {
        tiling->axes[tiling->ndim].length = 1;
        for (size_t i = 0; i < tiling->view_count; i++)
            tiling->axes[tiling->ndim].strides[i] = tiling->ndim == COLUMNS;
    }
}

/* An outer axis along which some view is dense while it jumps along the columns, or else 0. */
static size_t transposed_axis(const tarry__tiling *tiling) {
    for (size_t i = 0; i < tiling->view_count; i++) {
        if (llabs(tiling->axes[COLUMNS].strides[i]) <= 1)
            continue;
        for (size_t axis = ROWS; axis < tiling->ndim; axis++) {
            if (llabs(tiling->axes[axis].strides[i]) == 1)
                return axis;
        }
    }
    return 0;
}

/* Takes the rows from `preferred`, unless that makes tiles tiny and another axis is longer. */
static void choose_rows(tarry__tiling *tiling, size_t preferred) {
    tarry__tiling_axis *axes = tiling->axes;
    size_t best = preferred;
    for (size_t axis = ROWS; axis < tiling->ndim; axis++) {
        if (axes[COLUMNS].length * axes[best].length < 64 && axes[axis].length > axes[best].length)
            best = axis;
    }
    if (best != ROWS) {
        tarry__tiling_axis rows = axes[best];
        axes[best] = axes[ROWS];
        axes[ROWS] = rows;
    }
}

void tarry__tiling_init(tarry__tiling *tiling, const tarry__view *const *views, size_t view_count) {
    tiling->views = views;
    tiling->view_count = view_count;
    gather_axes(tiling);
    size_t transposed = transposed_axis(tiling);
    choose_rows(tiling, transposed ? transposed : ROWS);
    tiling->is_transposed = transposed != 0;
}

void tarry__tiling_cut(tarry__tiling *tiling, int64_t capacity) {
    /* A square tile uses whole cache lines of the views that run either way. */
    tarry__tiling_axis *columns = &tiling->axes[COLUMNS], *rows = &tiling->axes[ROWS];
    int64_t width = capacity;
    if (tiling->is_transposed) {
        int64_t side = INT64_C(1) << (63 - __builtin_clzll((uint64_t)capacity)) / 2;
        width = capacity / tarry__smaller(side, rows->length);
    }
    columns->step = tarry__smaller(columns->length, width);
    rows->step = columns->step * rows->length <= capacity ? rows->length : capacity / columns->step;
    /* So that tiles of short rows hold whole vectors, and start where those do. */
    if (rows->step < rows->length && rows->step > 64)
        rows->step &= rows->step > 256 ? -64 : -16;

    tiling->count = 1;
    for (size_t i = 0; i < tiling->ndim; i++) {
        tarry__tiling_axis *axis = &tiling->axes[i];
        if (i > ROWS)
            axis->step = 1;
        axis->tiles = axis->step == axis->length ? 1 : (axis->length - 1) / axis->step + 1;
        tiling->count *= axis->tiles;
    }
}

void tarry__tiling_share(const tarry__tiling *tiling, const tarry__team *team, tarry__range_fn fn,
                         void *data) {
    int64_t grain = 1;
    if (tiling->count > 1)
        grain = tarry__divide_up(tarry__map_grain(team, tarry__view_size(tiling->views[0])),
                                 tiling->axes[ROWS].step * tiling->axes[COLUMNS].step);
    tarry__team_for(team, fn, data, tiling->count, grain);
}

void tarry__tiling_locate(const tarry__tiling *tiling, int64_t index, tarry__tile *tile) {
    const tarry__tiling_axis *axes = tiling->axes;
    int64_t starts[TARRY_MAX_NDIM];
    size_t ndim = 0;
    for (; ndim <= ROWS || index > 0; ndim++) {
        int64_t outer = index < axes[ndim].tiles ? 0 : index / axes[ndim].tiles;
        starts[ndim] = (index - outer * axes[ndim].tiles) * axes[ndim].step;
        index = outer;
    }
    tile->columns = tarry__smaller(axes[COLUMNS].step, axes[COLUMNS].length - starts[COLUMNS]);
    tile->rows = tarry__smaller(axes[ROWS].step, axes[ROWS].length - starts[ROWS]);
    for (size_t i = 0; i < tiling->view_count; i++) {
        const tarry__view *view = tiling->views[i];
        int64_t offset = 0;
        for (size_t axis = 0; axis < ndim; axis++)
            offset += starts[axis] * axes[axis].strides[i];
        tile->patches[i] =
            (tarry__patch){(char *)view->data + offset * (int64_t)tarry__dtype_size(view->dtype),
                           axes[ROWS].strides[i], axes[COLUMNS].strides[i], view->dtype};
    }
}
