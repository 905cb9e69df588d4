/* Adding intents to a task's dependencies, and keeping the marks of tiles and their whole in step.
 */
#include "engine/queue/tiles.h"

#include <stdlib.h>

static int compare_with_dep(const void *variable, const void *dep) {
    uintptr_t other = (uintptr_t)((const tarry__dep *)dep)->variable;
    return ((uintptr_t)variable > other) - ((uintptr_t)variable < other);
}

/* Drops the tiles whose intent has merged into an ordinary dependency, which then has to prepare in
 * their place. The first pass finds them, while the list is still sorted. */
static void drop_covered_tiles(tarry__tiled_deps *self) {
    tarry__dep *const end = self->items + self->count;
    for (tarry__dep *dep = self->items; dep < end; dep++) {
        const tarry__partition *partition = dep->variable->partition;
        tarry__dep *whole = partition ? bsearch(partition->whole, self->items, self->count,
                                                sizeof *dep, compare_with_dep)
                                      : NULL;
        if (whole && !whole->partition) {
            whole->unprepared &= dep->unprepared;
            dep->access = 0;
        }
    }
    self->count = 0;
    for (const tarry__dep *dep = self->items; dep < end; dep++) {
        if (dep->access)
            self->items[self->count++] = *dep;
    }
}

bool tarry__tiled_deps_init(tarry__tiled_deps *self, const tarry__dep *deps, size_t count) {
    const bool are_few = 2 * count <= sizeof self->few / sizeof *self->few;
    self->items = are_few ? self->few : malloc(2 * count * sizeof *deps);
    if (!self->items)
        return false;
    /* The tiles of a partition lie side by side, so each partition adds one intent. */
    size_t listed = count;
    for (size_t i = 0; i < count; i++) {
        self->items[i] = deps[i];
        if (!deps[i].variable->partition)
            continue;
        const tarry__dep intent = tarry__intent_for(&deps[i]);
        if (listed > count && self->items[listed - 1].partition == intent.partition)
            tarry__dep_absorb(&self->items[listed - 1], &intent);
        else
            self->items[listed++] = intent;
    }
    self->count = tarry__deps_merge(self->items, listed);
    if (self->count < listed)
        drop_covered_tiles(self);
    return true;
}

void tarry__tiled_deps_destroy(tarry__tiled_deps *self) {
    if (self->items != self->few)
        free(self->items);
}

static tarry__tile_variable *marked_at(const tarry__partition *partition, size_t place) {
    return partition->tiles[place].marked;
}

static void put_marked(tarry__partition *partition, size_t place, tarry__tile_variable *tile) {
    partition->tiles[place].marked = tile;
    tile->place = place;
}

/* The address decides a tie, so that the order in which the writes ended does not. */
static bool has_older_mark(const tarry__tile_variable *a, const tarry__tile_variable *b) {
    const uint64_t left = a->variable.mark->sequence, right = b->variable.mark->sequence;
    return left < right || (left == right && a < b);
}

/* Fills a gap in the heap, and restores its order. */
static void sift(tarry__partition *partition, size_t gap, tarry__tile_variable *tile) {
    while (gap > 0 && has_older_mark(tile, marked_at(partition, (gap - 1) / 2))) {
        put_marked(partition, gap, marked_at(partition, (gap - 1) / 2));
        gap = (gap - 1) / 2;
    }
    for (size_t child; (child = 2 * gap + 1) < partition->marked_count; gap = child) {
        child += child + 1 < partition->marked_count &&
                 has_older_mark(marked_at(partition, child + 1), marked_at(partition, child));
        if (has_older_mark(tile, marked_at(partition, child)))
            break;
        put_marked(partition, gap, marked_at(partition, child));
    }
    put_marked(partition, gap, tile);
}

static void add_marked(tarry__variable *tile) {
    tarry__partition *partition = tile->partition;
    sift(partition, partition->marked_count++, (tarry__tile_variable *)tile);
    partition->spoilt += tile->is_spoilt;
}

static void remove_marked(tarry__variable *tile) {
    tarry__partition *partition = tile->partition;
    const size_t gap = ((tarry__tile_variable *)tile)->place, last = --partition->marked_count;
    if (gap < last)
        sift(partition, gap, marked_at(partition, last));
    partition->spoilt -= tile->is_spoilt;
}

/* A write may end before an earlier one on another tile, and so clear a mark that a barrier between
 * the two has yet to give. */
static void tell_earlier_watchers(const tarry__claim *clearing, tarry_error *mark) {
    const tarry__partition *partition = clearing->variable->partition;
    TARRY__EACH (tarry__watcher, watcher, &partition->whole->watchers, link) {
        if (!watcher->mark && watcher->partition != partition &&
            watcher->horizon < clearing->task->sequence)
            watcher->mark = tarry_error_retain(mark);
    }
}

static void update_tile(const tarry__claim *claim, tarry_error *failure) {
    tarry__variable *tile = claim->variable;
    tarry__partition *partition = tile->partition;
    tarry__variable *whole = partition->whole;
    tarry_error *former = NULL, *former_of_whole = NULL;
    tarry__lock_acquire(&whole->lock);
    if (!tarry__variable_mark_for(whole, partition)) {
        if (tile->mark)
            remove_marked(tile);
        former = tarry__claim_update_mark(claim, failure);
        if (tile->mark)
            add_marked(tile);
        else
            tell_earlier_watchers(claim, former);

        const tarry__variable *oldest =
            partition->marked_count > 0 ? &marked_at(partition, 0)->variable : NULL;
        former_of_whole = whole->mark;
        whole->mark = oldest ? tarry_error_retain(oldest->mark) : NULL;
        whole->marked_by = oldest ? partition : NULL;
        whole->is_spoilt = partition->spoilt > 0;
    }
    tarry__lock_release(&whole->lock);
    tarry_error_release(former);
    tarry_error_release(former_of_whole);
}

/* No tile is in use, and nobody looks at their marks. */
static void clear_tiles(tarry__partition *partition) {
    while (partition->marked_count > 0) {
        tarry__variable *tile = &marked_at(partition, --partition->marked_count)->variable;
        tarry_error_release(tile->mark);
        tile->mark = NULL;
        tile->is_spoilt = false;
    }
    partition->spoilt = 0;
}

/* For a write that has met the mark of the whole. An overwrite clears that in the same step, or a
 * barrier on a good tile could meet it. Releasing a mark can run a user's code, so that happens
 * outside the lock, while the claim still keeps the tiles' own tasks away. */
static void take_over(const tarry__claim *claim, tarry_error *failure) {
    tarry__variable *whole = claim->variable;
    tarry_error *former = NULL;
    tarry__lock_acquire(&whole->lock);
    tarry__partition *partition = whole->marked_by;
    whole->marked_by = NULL;
    whole->is_spoilt |= claim->spoils;
    if (partition)
        partition->keepers++;
    if (partition && claim->kind == TARRY__ORDINARY)
        former = tarry__claim_update_mark(claim, failure);
    tarry__lock_release(&whole->lock);
    tarry_error_release(former);
    if (partition) {
        clear_tiles(partition);
        tarry__partition_let_go(partition);
    }
}

void tarry__tiles_update_marks(const tarry__claim *claim, tarry_error *failure) {
    if (claim->keeps_mark && !failure)
        return;
    if (claim->kind == TARRY__ON_TILE && (failure || claim->variable->mark))
        update_tile(claim, failure);
    else if (claim->kind == TARRY__INTENT ? claim->meets_mark : claim->variable->mark != NULL)
        take_over(claim, failure);
}

tarry_error *tarry__variable_get_mark(tarry__variable *variable) {
    const tarry__partition *partition = variable->partition;
    tarry__variable *whole = partition ? partition->whole : variable;
    tarry__lock_acquire(&whole->lock);
    tarry_error *mark = tarry_error_retain(
        partition && whole->marked_by == partition ? variable->mark : whole->mark);
    tarry__lock_release(&whole->lock);
    return mark;
}

void tarry__partition_let_go(tarry__partition *partition) {
    tarry__variable *whole = partition->whole;
    tarry__list ended = {0};
    tarry__lock_acquire(&whole->lock);
    partition->keepers--;
    tarry__partition_review(partition, &ended);
    tarry__lock_release(&whole->lock);
    tarry__partitions_free(&ended);
}

void tarry__partitions_free(tarry__list *ended) {
    TARRY__EACH (tarry__partition, partition, ended, link) {
        clear_tiles(partition);
        free(partition);
    }
}
