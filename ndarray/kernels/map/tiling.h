/* Cuts several views, broadcast to one shape, into matching two-dimensional tiles. Axes are merged
 * and reordered to suit memory, so this is only for work that treats each element alone. */
#ifndef TARRY_KERNELS_MAP_TILING_H
#define TARRY_KERNELS_MAP_TILING_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

#define TARRY__TILING_MAX_VIEWS 128

/* How many of the `size` elements of a map a thread takes at a time. */
static inline int64_t tarry__map_grain(const tarry__team *team, int64_t size) {
    return tarry__team_grain(team, size, 1 << 14, 1 << 18);
}

/* The stride along an axis that is counted from the last, or 0 where the view is broadcast. */
static inline int64_t tarry__stride_from_end(const tarry__view *view, size_t back) {
    if (back >= view->ndim || view->shape[view->ndim - 1 - back] == 1)
        return 0;
    return view->strides[view->ndim - 1 - back];
}

/* One view's part of a tile. Strides count elements. */
typedef struct {
    char *data;
    int64_t row_stride;
    int64_t column_stride;
    tarry_dtype dtype;
} tarry__patch;

typedef struct {
    int64_t length;
    int64_t step;  /* the length of a whole tile */
    int64_t tiles; /* how many steps cover the length */
    size_t back;   /* the views' axis, counted from their last; of merged ones, the innermost */
} tarry__tiling_axis;

typedef struct {
    const tarry__view *const *views;
    size_t view_count;
    size_t ndim;   /* at least two */
    int64_t count; /* of tiles */
    /* The axis that traded places with the rows. Tiles are numbered as if it had not, so that
     * neighbours share cache lines. */
    size_t displaced;
    bool is_transposed; /* in some view; otherwise a tile has one row, or whole rows */
    /* The columns, then the rows, then the axes along which a tile has one element. */
    tarry__tiling_axis axes[TARRY_MAX_NDIM];
    int64_t column_strides[TARRY__TILING_MAX_VIEWS], row_strides[TARRY__TILING_MAX_VIEWS];
} tarry__tiling;

typedef struct {
    int64_t rows;
    int64_t columns;
    tarry__patch patches[TARRY__TILING_MAX_VIEWS];
} tarry__tile;

/* Orders the axes. The first view gives the shape, which is not empty, and the order. The tiling
 * borrows `views`. */
void tarry__tiling_init(tarry__tiling *tiling, const tarry__view *const *views, size_t view_count);

/* Then this chooses tiles of at most `capacity` elements. */
void tarry__tiling_cut(tarry__tiling *tiling, int64_t capacity);

/* Has the team call `fn` for ranges of the tiles' indices. */
void tarry__tiling_share(const tarry__tiling *tiling, const tarry__team *team, tarry__range_fn fn,
                         void *data);

void tarry__tiling_locate(const tarry__tiling *tiling, int64_t index, tarry__tile *tile);

static inline bool tarry__patch_is_dense(const tarry__patch *patch, int64_t rows, int64_t columns) {
    return patch->column_stride == 1 && (rows == 1 || patch->row_stride == columns);
}

#endif
