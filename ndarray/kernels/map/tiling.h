/* Cuts several views, broadcast to one shape, into matching two-dimensional tiles. Axes are merged
 * and reordered to suit memory, so this is only for work that treats each element alone. */
#ifndef TARRY_KERNELS_MAP_TILING_H
#define TARRY_KERNELS_MAP_TILING_H

#include "ndarray/kernels/base/view.h"

#define TARRY__TILING_MAX_VIEWS 64

/* In elements: the least that pays for another thread, and the most that one takes at a time. */
#define TARRY__SMALLEST_PIECE 16384
#define TARRY__LARGEST_PIECE 262144

/* How many of `size` elements a thread takes at a time. */
static inline int64_t tarry__piece_size(int64_t size) {
    int64_t piece = size / 16 / TARRY__SMALLEST_PIECE * TARRY__SMALLEST_PIECE;
    if (piece > TARRY__LARGEST_PIECE)
        return TARRY__LARGEST_PIECE;
    return piece > 0 ? piece : TARRY__SMALLEST_PIECE;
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
    int64_t strides[TARRY__TILING_MAX_VIEWS];
} tarry__tiling_axis;

typedef struct {
    const tarry__view *const *views;
    size_t view_count;
    size_t ndim;   /* at least two */
    int64_t count; /* of tiles */
    int64_t grain; /* how many tiles are worth a thread's while */
    /* The columns, then the rows, then the axes along which a tile has one element. */
    tarry__tiling_axis axes[TARRY_MAX_NDIM];
} tarry__tiling;

typedef struct {
    int64_t rows;
    int64_t columns;
    tarry__patch patches[TARRY__TILING_MAX_VIEWS];
} tarry__tile;

/* Plans tiles of at most `capacity` elements, which is 64 or more. The first view gives the shape,
 * which is not empty, and the order. The tiling borrows `views`. */
void tarry__tiling_init(tarry__tiling *tiling, const tarry__view *const *views, size_t view_count,
                        int64_t capacity);

void tarry__tiling_locate(const tarry__tiling *tiling, int64_t index, tarry__tile *tile);

static inline bool tarry__patch_is_dense(const tarry__patch *patch, int64_t rows, int64_t columns) {
    return patch->column_stride == 1 && (rows == 1 || patch->row_stride == columns);
}

#endif
