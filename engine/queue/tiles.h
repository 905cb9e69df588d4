/* Tiles: variables that stand for disjoint parts of another, their whole.
 *
 * A task that names tiles has a claim on each, and one more on the whole: the intent of their
 * partition. Intents of one partition do not conflict, so its tasks are ordered by their tiles'
 * queues alone. To anything else an intent is a read or a write of the whole, which orders the two
 * and keeps the whole's version, barriers and cancellation true. Nothing visits all tiles when use
 * changes between them and the whole.
 *
 * A task's claims on tiles leave before its intent does. So an intent keeps its partition and the
 * whole alive, and whoever has the whole to itself knows that no tile is in use.
 *
 * A tile's mark is guarded by the lock of the whole, which then has the oldest such mark as its
 * own, and names the partition in `marked_by`. That partition's intents do not meet it. Any other
 * write that meets it takes it over for the whole, and clears the tiles. So at most one partition
 * has marked tiles. */
#ifndef TARRY_ENGINE_QUEUE_TILES_H
#define TARRY_ENGINE_QUEUE_TILES_H

#include "engine/queue/variable.h"

/* The intent that goes with a dependency on a tile. */
static inline tarry__dep tarry__intent_for(const tarry__dep *tile) {
    tarry__partition *partition = tile->variable->partition;
    return (tarry__dep){partition->whole, tile->access == TARRY_READ ? TARRY_READ : TARRY_WRITE,
                        .unprepared = true, .is_first = tile->is_first, .partition = partition};
}

static inline bool tarry__deps_have_tiles(const tarry__dep *deps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (deps[i].variable->partition)
            return true;
    }
    return false;
}

/* Merged dependencies, with their intents. */
typedef struct {
    tarry__dep *items;
    size_t count;
    tarry__dep few[4 * TARRY__INLINE_CLAIMS];
} tarry__tiled_deps;

/* Adds the intents to merged dependencies. Tiles that come with their whole, or with another
 * partition of it, give way to an ordinary dependency on the whole. False means out of memory. */
bool tarry__tiled_deps_init(tarry__tiled_deps *self, const tarry__dep *deps, size_t count);
void tarry__tiled_deps_destroy(tarry__tiled_deps *self);

/* Comes before the end of any write, and does to marks what tarry__claim_end leaves undone. */
void tarry__tiles_update_marks(const tarry__claim *claim, tarry_error *failure);

/* A reference to the mark that a use of the variable would meet right now, or NULL. */
tarry_error *tarry__variable_get_mark(tarry__variable *variable);

/* Drops one of the keepers. */
void tarry__partition_let_go(tarry__partition *partition);

/* No lock is held. */
void tarry__partitions_free(tarry__list *ended);

#endif
