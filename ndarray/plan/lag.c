/* Sorts the rows of a lagging write into those that can go to memory and those that must wait. */
#include "ndarray/plan/lag.h"

#include <string.h>

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/plan/row_tiles.h"

enum {
    STRETCHES_PER_WORKER = 4
};

/* A stretch has a head, a middle and a tail. */
typedef struct {
    int64_t bounds[4];
    char *kept[3]; /* NULL for the middle */
} zones;

static int64_t stretch_count(const tarry__lag *self) {
    return tarry__divide_up(self->blueprint->tiles.count, self->stretch);
}

static zones zones_of(const tarry__lag *self, int64_t stretch) {
    const tarry__pipeline_plan *plan = &self->blueprint->plan;
    const int64_t length = self->stretch * self->blueprint->tiles.step, first = stretch * length;
    const int64_t end = tarry__smaller(plan->rows, first + length);
    const int64_t middle = tarry__smaller(end, first + plan->halo);
    char *head = self->ends + 2 * stretch * plan->halo * self->row_bytes;
    return (zones){{first, middle, tarry__larger(middle, end - plan->halo), end},
                   {head, NULL, head + plan->halo * self->row_bytes}};
}

static void write_rows(const tarry__lag *self, int64_t first, int64_t end, const char *from) {
    const tarry__blueprint *blueprint = self->blueprint;
    const tarry__planned_op *op = &blueprint->ops[blueprint->lagging];
    const size_t depth = tarry__rows_depth(op->call, blueprint->plan.rows);
    for (tarry__row_box box; first < end; first += box.rows, from += box.rows * self->row_bytes) {
        int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
        tarry__view to;
        tarry__box_find(&box, op->call->outputs, depth, first, end - first);
        const int64_t offset = tarry__box_cut(&box, tarry__output_of(op->call), &to, shape);
        to.data = tarry__planned_output(op)->data + offset;
        tarry__dense_strides(strides, shape, to.ndim);
        tarry__copy(NULL, &to, &(tarry__view){(char *)from, shape, strides, to.ndim, to.dtype});
    }
}

bool tarry__lag_open(tarry__lag *self, const tarry__blueprint *blueprint, const tarry__team *team) {
    const tarry__pipeline_plan *plan = &blueprint->plan;
    const int64_t row_bytes = tarry__row_bytes(blueprint->ops[blueprint->lagging].call, plan->rows);
    const int64_t lines = tarry__divide_up(row_bytes * blueprint->tiles.step, TARRY__LINE_BYTES);
    *self = (tarry__lag){
        blueprint, tarry__divide_up(blueprint->tiles.count, STRETCHES_PER_WORKER * team->workers),
        row_bytes, .aside_bytes = (lines | 1) * TARRY__LINE_BYTES};
    self->ends =
        tarry__scratch_borrow(team, (size_t)(2 * stretch_count(self) * plan->halo * row_bytes));
    return self->ends;
}

void tarry__lag_put(const tarry__lag *self, int64_t tile, const char *rows) {
    const tarry__row_run run = tarry__tile_at(&self->blueprint->tiles, tile);
    const zones all = zones_of(self, tile / self->stretch);
    for (size_t zone = 0; zone < 3; zone++) {
        const int64_t first = tarry__larger(run.first, all.bounds[zone]);
        const int64_t end = tarry__smaller(run.first + run.count, all.bounds[zone + 1]);
        if (first >= end)
            continue;
        const char *from = rows + (first - run.first) * self->row_bytes;
        if (all.kept[zone])
            memcpy(all.kept[zone] + (first - all.bounds[zone]) * self->row_bytes, from,
                   (size_t)((end - first) * self->row_bytes));
        else
            write_rows(self, first, end, from);
    }
}

void tarry__lag_close(tarry__lag *self, bool is_whole) {
    for (int64_t stretch = 0; is_whole && stretch < stretch_count(self); stretch++) {
        const zones all = zones_of(self, stretch);
        for (size_t zone = 0; zone < 3; zone += 2)
            write_rows(self, all.bounds[zone], all.bounds[zone + 1], all.kept[zone]);
    }
    tarry__scratch_return(self->ends);
}
