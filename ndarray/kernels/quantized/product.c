/* Rounds the left side, and cuts the output into parts for the workers. */
#include "ndarray/kernels/quantized/product.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    MOST_STREAMED_ROWS = 3,
    ROUNDED_PER_PIECE = 1 << 13,
    /* A part's rows stay in the second-level cache, unless too few would share its unpacking. */
    PART_X_BYTES = 192 << 10,
    LEAST_PART_ROWS = 96,
    MOST_PART_ROWS = 384,
    PART_SUMS = 1 << 14,
    LEAST_PART_WORK = 1 << 16, /* in multiply-adds */
    PARTS_PER_WORKER = 4
};

typedef struct {
    const float *x;
    const tarry__view *out;
    tarry__epilogue epilogue;
    tarry__quantized_product whole;
    int64_t part_rows, part_columns, across;
} job;

static int64_t round_up(int64_t count, int64_t unit) {
    return tarry__divide_up(count, unit) * unit;
}

/* Rows lie an odd number of lines apart, so that those of a tile do not meet in the cache's sets.
 */
static tarry__rounded_rows lay_out_rows(int64_t rows, int64_t depth, tarry_scheme scheme) {
    const int64_t values = round_up(depth, TARRY__ROUNDED_UNIT);
    const int64_t numbers = values / tarry__schemes[scheme].span * (int64_t)sizeof(float);
    const int64_t lines = tarry__divide_up(values + 3 * numbers, TARRY__LINE_BYTES) | 1;
    return (tarry__rounded_rows){NULL,
                                 lines * TARRY__LINE_BYTES,
                                 depth,
                                 values,
                                 values + numbers,
                                 values + 2 * numbers,
                                 rows <= MOST_STREAMED_ROWS};
}

static void round_rows(void *data, int64_t begin, int64_t end) {
    const job *self = data;
    const tarry__quantized_product *whole = &self->whole;
    for (int64_t row = begin; row < end; row++)
        tarry__kernels->quantized->round_row(&whole->x, row, whole->weights.scheme,
                                             self->x + row * whole->x.depth);
}

/* A stream needs long runs of memory more than it needs workers that end together. */
static void cut(job *self, int64_t unit, int64_t workers) {
    const tarry__quantized_product *whole = &self->whole;
    const int64_t most_rows = tarry__smaller(
        MOST_PART_ROWS, tarry__larger(LEAST_PART_ROWS, PART_X_BYTES / whole->x.pitch));
    const int64_t down = tarry__divide_up(whole->rows, most_rows);
    self->part_rows = round_up(tarry__divide_up(whole->rows, down), unit);
    const int64_t parts = (whole->x.is_streamed ? 1 : PARTS_PER_WORKER) * workers;
    const int64_t share = tarry__divide_up(whole->columns, tarry__divide_up(parts, down));
    const int64_t least = tarry__divide_up(LEAST_PART_WORK, self->part_rows * whole->x.depth);
    self->part_columns = round_up(
        tarry__smaller(PART_SUMS / tarry__larger(16, self->part_rows), tarry__larger(least, share)),
        TARRY__SUM_COLUMNS);
    self->across = tarry__divide_up(whole->columns, self->part_columns);
}

/* Parts that share their rows are neighbours. */
static void multiply_parts(void *data, void *scratch, int64_t begin, int64_t end) {
    const job *self = data;
    const tarry__quantized_product *whole = &self->whole;
    for (int64_t index = begin; index < end; index++) {
        const int64_t row = index / self->across * self->part_rows,
                      column = index % self->across * self->part_columns;
        tarry__quantized_product part = *whole;
        part.x.data += row * whole->x.pitch;
        part.weights.data += column * whole->line_bytes;
        if (part.affine.values)
            part.affine = tarry__affine_from(part.affine, column);
        part.sums = scratch;
        part.rows = tarry__smaller(self->part_rows, whole->rows - row);
        part.columns = tarry__smaller(self->part_columns, whole->columns - column);
        if (whole->x.is_streamed)
            tarry__kernels->quantized->multiply_streamed(&part);
        else
            tarry__kernels->quantized->multiply_tiled(&part);
        const tarry__patch to = {tarry__view_at(self->out, row * whole->columns + column),
                                 whole->columns, 1, self->out->dtype};
        tarry__patch_copy(&to, &(tarry__patch){scratch, part.sums_pitch, 1, TARRY_F32}, part.rows,
                          part.columns);
        tarry__epilogue_take(&self->epilogue, (tarry__strip){row, column, part.rows, part.columns});
    }
}

bool tarry__multiply_quantized(const tarry__team *team, const tarry__view *out,
                               const tarry__view *x, const tarry__groups *weights,
                               const tarry__affine *affine, tarry__epilogue epilogue) {
    const int64_t depth = x->shape[x->ndim - 1], rows = tarry__view_size(x) / depth;
    job self = {x->data, out, epilogue,
                .whole = {lay_out_rows(rows, depth, weights->scheme), *weights, .rows = rows,
                          .columns = out->shape[out->ndim - 1],
                          .line_bytes = depth / weights->group_size * weights->group_bytes}};
    if (affine)
        self.whole.affine = *affine;
    tarry__rounded_rows *rounded = &self.whole.x;
    const int64_t unit = rounded->is_streamed ? 1 : tarry__kernels->quantized->tile_rows;
    const int64_t padded = round_up(rows, unit);
    if (!(rounded->data = tarry__scratch_borrow(team, (size_t)(padded * rounded->pitch))))
        return false;
    memset(rounded->data + rows * rounded->pitch, 0, (size_t)((padded - rows) * rounded->pitch));
    tarry__team_for(team, round_rows, &self, rows, tarry__divide_up(ROUNDED_PER_PIECE, depth));
    cut(&self, unit, tarry__team_workers(team));
    self.whole.sums_pitch = self.part_columns + TARRY__LINE_BYTES / (int64_t)sizeof(float);
    const bool done = tarry__team_for_with_scratch(
        team, multiply_parts, &self, tarry__divide_up(rows, self.part_rows) * self.across, 1,
        (size_t)(self.part_rows * self.whole.sums_pitch) * sizeof(float));
    tarry__scratch_return(rounded->data);
    return done;
}
