/* Partitions. An array can be cut into disjoint tiles, each with a variable of its own, so that
 * work on different tiles runs at once.
 *
 * A tile is an ordinary view of its array's chunk, and the views that ops make of it stay on the
 * tile. Any other use of the chunk is ordered against all the tiles, and so are the tiles of
 * another partition. A task that names tiles together with one of those uses the whole chunk.
 *
 * A tile's mark fails the uses of that tile and of the whole chunk, but not those of the other
 * tiles. Overwriting or recovering either the tile or the whole chunk lifts it.
 *
 * There is nothing to undo: a partition ends when its tiles are released and their work is done. */
#ifndef TARRY_PARTITION_H
#define TARRY_PARTITION_H

#include <tarry/array.h>

#define TARRY_MAX_TILES (1 << 20)

/* How many tiles tarry_array_partition makes: along each axis, the array's length over the tile's,
 * rounded up. `ndim` is the array's, and each length in `tile_shape` is at least 1. Fails with
 * TARRY_ERR_LIMIT past TARRY_MAX_TILES. */
TARRY_API tarry_error *tarry_array_count_tiles(const tarry_array *array, const int64_t *tile_shape,
                                               size_t ndim, size_t *count);

/* Fills `tiles` with exactly that many new references, in row-major order of the grid. The last
 * tile along an axis may be shorter. The array may be any view that can be written, except a tile
 * or a view of one.
 *
 * The call takes its place in the chunk's queue like a write, and there gives the chunk memory of
 * its own. Until the tiles are released, a clone of the chunk is a copy. */
TARRY_API tarry_error *tarry_array_partition(tarry_array *array, const int64_t *tile_shape,
                                             size_t ndim, tarry_array **tiles, size_t count);

#endif
