/* Shares the slots of a tile among its values, and finds its size. */
#include "ndarray/plan/row_tiles.h"

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/plan/epilogue.h"
#include "ndarray/plan/prologue.h"
#include "ndarray/plan/sink.h"

enum {
    LEAST_TILE_BYTES = 192 << 10,
    MOST_TILE_BYTES = 512 << 10,
    /* With fewer tiles for each worker, one more or less would show. */
    MANY_TILES = 8,
    /* Less work than this is not worth another thread. */
    SHARED_WORK = 1 << 15,
    /* Long runs of rows start on whole vectors. */
    ALIGNED_ROWS = 64,
    /* A sink whose bands would stretch a tile further than this runs afterwards. One that still
     * has many tiles may take them out of the cache, since its whole input would leave it too. */
    MOST_STRETCH = 4,
    MOST_STRETCH_OF_MANY = 64
};

/* In the order of the passes, each value takes the slot of one that is no longer needed. Gives the
 * bytes for each row. */
static int64_t share_slots(tarry__blueprint *self) {
    int last_passes[TARRY__WINDOW_PLACES];
    int64_t bytes = 0;
    self->slot_count = 0;
    for (size_t pass = 0; pass < self->pass_count; pass++) {
        TARRY__EACH_PLACE (member, self->passes[pass]) {
            tarry__planned_chunk *chunk = tarry__planned_output(&self->ops[member]);
            if (chunk->home != TARRY__IN_TILE || chunk->first_store != tarry__moment(self, member))
                continue;
            const int64_t pitch = (int64_t)chunk->chunk->variable.bytes / self->plan.rows;
            size_t slot = 0;
            while (slot < self->slot_count &&
                   (last_passes[slot] >= (int)pass || self->slots[slot].pitch != pitch))
                slot++;
            bytes += slot == self->slot_count ? pitch : 0;
            self->slot_count += slot == self->slot_count;
            self->slots[slot].pitch = pitch;
            last_passes[slot] = chunk->last_pass_to_use;
            chunk->slot = slot;
        }
    }
    return bytes;
}

/* What the live members ask of a tile. */
typedef struct {
    int64_t least, wanted; /* rows */
    int64_t workers;       /* that it pays to share among */
    bool has_product;
    const tarry__call *deepest;
} demands;

static demands find_demands(const tarry__blueprint *self, int64_t slot_bytes) {
    const tarry_engine *engine = self->ops->call->engine;
    const int64_t rows = self->plan.rows;
    demands found = {.least = tarry__larger(1, self->plan.halo), .deepest = self->ops->call};
    int64_t widest = 1;
    double work = 0;
    for (const tarry__planned_op *op = self->ops; op < self->ops + self->count; op++) {
        const tarry__view *frame = tarry__frame_of(op->call);
        if (!op->is_live)
            continue;
        widest = tarry__larger(widest, tarry__view_size(frame) / rows *
                                           (int64_t)tarry__dtype_size(frame->dtype));
        found.least = tarry__larger(found.least, rows / op->call->rows.most_parts);
        if (tarry__rows_depth(op->call, rows) > tarry__rows_depth(found.deepest, rows))
            found.deepest = op->call;
        work += op->call->rows.work;
        found.has_product |= op->call->rows.takes_epilogue;
    }
    const int64_t bytes = tarry__smaller(
        MOST_TILE_BYTES, tarry__larger(LEAST_TILE_BYTES, (int64_t)engine->topology.l2_bytes / 2));
    found.workers = engine->scheduler.workers.count;
    if (work < (double)found.workers * SHARED_WORK)
        found.workers = tarry__larger(1, (int64_t)(work / SHARED_WORK));
    found.wanted =
        tarry__larger(found.least, tarry__smaller(bytes / (slot_bytes + widest),
                                                  tarry__divide_up(rows, found.workers)));
    return found;
}

static tarry__row_tiles tiles_of(int64_t rows, int64_t period, int64_t step) {
    const int64_t per_period = tarry__divide_up(period, step);
    return (tarry__row_tiles){step, period, per_period, rows / period * per_period};
}

/* Cuts each period into equal runs of whole units, in a number that suits the workers. */
static tarry__row_tiles cut_evenly(int64_t rows, int64_t period, int64_t unit,
                                   const demands *asked) {
    const int64_t units = tarry__divide_up(period, unit), periods = rows / period;
    const int64_t most = tarry__larger(1, units / tarry__divide_up(asked->least, unit));
    const int64_t first =
        tarry__smaller(most, tarry__divide_up(units, tarry__larger(1, asked->wanted / unit)));
    int64_t parts = first;
    if (first * periods < MANY_TILES * asked->workers) {
        while (parts <= most && parts * periods % asked->workers != 0)
            parts++;
        for (int64_t fewer = first; parts > most && fewer > 0; fewer--)
            parts = fewer * periods % asked->workers == 0 ? fewer : parts;
    }
    return tiles_of(rows, period, tarry__divide_up(units, parts > most ? first : parts) * unit);
}

/* A product is fastest on whole blocks of rows, but among few tiles equal ones count for more. */
static int64_t choose_unit(int64_t rows, const demands *asked) {
    if (asked->wanted >= 8 * ALIGNED_ROWS)
        return ALIGNED_ROWS;
    const bool are_many = rows / asked->wanted >= MANY_TILES * asked->workers;
    return asked->has_product && are_many ? TARRY__BLOCK_ROWS : 1;
}

/* The rows of the worker that has the most, at worst. */
static int64_t longest_share(tarry__row_tiles tiles, int64_t workers) {
    return tarry__divide_up(tiles.count, workers) * tiles.step;
}

/* Each tile is one box of the frame that has the most axes to cut. Items that do not share out
 * evenly, such as three sentences among two workers, are cut along the next axis. */
static tarry__row_tiles cut_along_axes(int64_t rows, const demands *asked) {
    const int64_t *shape = tarry__frame_of(asked->deepest)->shape;
    int64_t inner = 1;
    for (size_t axis = tarry__rows_depth(asked->deepest, rows); axis-- > 0; inner *= shape[axis]) {
        if (inner * shape[axis] <= asked->wanted)
            continue;
        const tarry__row_tiles coarse = cut_evenly(
            rows, inner * shape[axis], inner > 1 ? inner : choose_unit(rows, asked), asked);
        if (inner == 1 || coarse.count >= MANY_TILES * asked->workers)
            return coarse;
        const tarry__row_tiles fine = cut_evenly(rows, inner, inner / shape[axis + 1], asked);
        const int64_t share = longest_share(coarse, asked->workers);
        return longest_share(fine, asked->workers) < share - share / MANY_TILES ? fine : coarse;
    }
    return tiles_of(rows, rows, rows);
}

/* Chooses the sinks that take bands, and gives the rows that every tile is then a multiple of.
 * They have one number of `*items`, with each of which the tiles start afresh. */
static int64_t band_sinks(tarry__blueprint *self, const demands *asked, int64_t *items) {
    const int64_t share = tarry__divide_up(self->plan.rows, asked->workers);
    const int64_t most =
        tarry__larger(tarry__smaller(MOST_STRETCH * asked->wanted, share),
                      tarry__smaller(MOST_STRETCH_OF_MANY * asked->wanted, share / MOST_STRETCH));
    int64_t unit = 0;
    for (tarry__planned_op *op = self->ops; op < self->ops + self->count; op++) {
        const tarry__call *call = op->call;
        if (!op->is_live || !call->rows.is_sink || self->plan.rows % call->rows.sink_items != 0 ||
            (call->rows.sink_items != *items && (unit || self->lagging != TARRY__NO_MEMBER)))
            continue;
        const int64_t leaf = tarry__sink_unit(call);
        const int64_t own =
            leaf / tarry__common_divisor(leaf, tarry__view_size(call->inputs) / self->plan.rows);
        const int64_t factor = unit ? unit / tarry__common_divisor(unit, own) : 1;
        op->is_banded = own <= most / factor;
        unit = op->is_banded ? own * factor : unit;
        *items = op->is_banded ? call->rows.sink_items : *items;
    }
    return unit;
}

/* The input of a sink that takes no bands has to be there at the end. */
static void house_inputs_of_sinks(tarry__blueprint *self) {
    for (const tarry__planned_op *op = self->ops; op < self->ops + self->count; op++) {
        if (op->is_live && op->call->rows.is_sink && !op->is_banded)
            op->chunks[0]->home = TARRY__IN_MEMORY;
    }
    for (const tarry__planned_op *op = self->ops; op < self->ops + self->count; op++) {
        self->must_be_repeatable |= op->is_banded && op->chunks[0]->home == TARRY__IN_TILE &&
                                    tarry__is_inexact(op->call->result_dtype);
    }
}

/* Slots lie an odd number of lines apart, so that they do not meet in the cache's sets. */
static void place_slots(tarry__blueprint *self) {
    self->tile_bytes = 0;
    for (size_t slot = 0; slot < self->slot_count; slot++) {
        const int64_t bytes = self->slots[slot].pitch * self->tiles.step;
        self->slots[slot].offset = self->tile_bytes;
        self->tile_bytes += (tarry__divide_up(bytes, TARRY__LINE_BYTES) | 1) * TARRY__LINE_BYTES;
    }
}

bool tarry__cut_into_tiles(tarry__blueprint *self) {
    if (self->is_tiled) {
        const int64_t rows = self->plan.rows;
        const demands asked = find_demands(self, share_slots(self));
        int64_t items = 1;
        const int64_t unit = band_sinks(self, &asked, &items);
        self->tiles = unit || self->lagging != TARRY__NO_MEMBER
                          ? cut_evenly(rows, rows / items, tarry__larger(1, unit), &asked)
                          : cut_along_axes(rows, &asked);
        house_inputs_of_sinks(self);
        share_slots(self);
        place_slots(self);
    } else if (self->ops->call->device) {
        tarry__find_prologues(self);
    } else if (self->plan.is_whole) {
        tarry__find_epilogue(self);
    }
    return self->is_repeatable || !self->must_be_repeatable;
}
