/* Orders and merges the axes, chooses the shape of a tile, and finds each tile. */
#include "ndarray/kernels/map/tiling.h"

#include <stdlib.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/dtype.h"

enum {
    COLUMNS,
    ROWS
};

static int64_t stride_along(const tarry__tiling *tiling, size_t axis, size_t view) {
    return tarry__stride_from_end(tiling->views[view], tiling->axes[axis].back);
}

/* Adds an outer axis, as a part of the previous one if it continues that in every view. */
static void add_axis(tarry__tiling *tiling, size_t back, int64_t length) {
    const size_t last = tiling->ndim - 1;
    bool merges = tiling->ndim > 0;
    for (size_t i = 0; merges && i < tiling->view_count; i++)
        merges = tarry__stride_from_end(tiling->views[i], back) ==
                 stride_along(tiling, last, i) * tiling->axes[last].length;
    if (merges)
        tiling->axes[last].length *= length;
    else
        tiling->axes[tiling->ndim++] = (tarry__tiling_axis){.length = length, .back = back};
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
    for (; tiling->ndim <= ROWS; tiling->ndim++)
        tiling->axes[tiling->ndim] = (tarry__tiling_axis){.length = 1, .back = TARRY_MAX_NDIM};
    for (size_t i = 0; i < tiling->view_count; i++)
        tiling->column_strides[i] = count > 0 ? stride_along(tiling, COLUMNS, i) : 1;
}

/* An outer axis along which some view is dense while it jumps along the columns, or else 0. */
static size_t transposed_axis(const tarry__tiling *tiling) {
    for (size_t i = 0; i < tiling->view_count; i++) {
        if (llabs(tiling->column_strides[i]) <= 1)
            continue;
        for (size_t axis = ROWS; axis < tiling->ndim; axis++) {
            if (llabs(stride_along(tiling, axis, i)) == 1)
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
    tiling->displaced = best == preferred ? ROWS : best;
    if (best != ROWS) {
        tarry__tiling_axis rows = axes[best];
        axes[best] = axes[ROWS];
        axes[ROWS] = rows;
    }
    for (size_t i = 0; i < tiling->view_count; i++)
        tiling->row_strides[i] = stride_along(tiling, ROWS, i);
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
    starts[COLUMNS] = starts[ROWS] = 0;
    size_t ndim = 0;
    for (; ndim <= tiling->displaced || index > 0; ndim++) {
        const size_t axis = ndim == ROWS                ? tiling->displaced
                            : ndim == tiling->displaced ? ROWS
                                                        : ndim;
        int64_t outer = index < axes[axis].tiles ? 0 : index / axes[axis].tiles;
        starts[axis] = (index - outer * axes[axis].tiles) * axes[axis].step;
        index = outer;
    }
    tile->columns = tarry__smaller(axes[COLUMNS].step, axes[COLUMNS].length - starts[COLUMNS]);
    tile->rows = tarry__smaller(axes[ROWS].step, axes[ROWS].length - starts[ROWS]);
    for (size_t i = 0; i < tiling->view_count; i++) {
        const tarry__view *view = tiling->views[i];
        const int64_t row_stride = tiling->row_strides[i],
                      column_stride = tiling->column_strides[i];
        int64_t offset = starts[ROWS] * row_stride + starts[COLUMNS] * column_stride;
        for (size_t axis = ROWS + 1; axis < ndim; axis++)
            offset += starts[axis] * stride_along(tiling, axis, i);
        tile->patches[i] =
            (tarry__patch){tarry__view_at(view, offset), row_stride, column_stride, view->dtype};
    }
}
