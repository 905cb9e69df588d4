/* Looks for a kept copy of the right side, and cuts the output into parts for the workers. */
#include "ndarray/kernels/quantized/integer_product.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    LEAST_KEPT_ELEMENTS = 4096,
    PANELS_PER_PIECE = 4,
    /* A part's rows stay in the nearer caches, unless too few would share its packing. */
    KEPT_PART_ROWS = 48,
    PACKED_PART_ROWS = 192,
    PART_ROW_BYTES = 256 << 10,
    PART_SUMS = 1 << 15,
    LEAST_PART_WORK = 1 << 18, /* in multiply-adds */
    PARTS_PER_WORKER = 3
};

typedef struct {
    const tarry__team *team;
    const tarry__integer_tiles *kernels;
    tarry__integer_product whole;
    tarry__epilogue epilogue;
    char *packed;
    int64_t panel_bytes, part_rows, part_columns, down;
} job;

static void pack_panels(void *data, int64_t begin, int64_t end) {
    const job *self = data;
    for (int64_t panel = begin; panel < end; panel++)
        self->kernels->pack(self->packed + panel * self->panel_bytes, &self->whole,
                            panel * self->kernels->panel_columns);
}

static int64_t count_panels(const job *self) {
    return tarry__divide_up(self->whole.columns, self->kernels->panel_columns);
}

static void pack(void *data, void *to) {
    job *self = data;
    self->packed = to;
    tarry__team_for(self->team, pack_panels, self, count_panels(self), PANELS_PER_PIECE);
}

/* The size of the parts when that many are wanted: at most `most`, or else one unit. */
static int64_t even_share(int64_t count, int64_t parts, int64_t most, int64_t unit) {
    parts = tarry__larger(parts, tarry__divide_up(count, tarry__larger(1, most)));
    return tarry__divide_up(tarry__divide_up(count, parts), unit) * unit;
}

static int64_t cut(job *self) {
    const tarry__integer_product *whole = &self->whole;
    const int64_t depth = tarry__larger(1, whole->depth), workers = tarry__team_workers(self->team);
    const int64_t most_rows =
        tarry__smaller(whole->panels ? KEPT_PART_ROWS : PACKED_PART_ROWS, PART_ROW_BYTES / depth);
    self->part_rows = tarry__smaller(
        whole->rows, even_share(whole->rows, 1, most_rows, self->kernels->tile_rows));
    self->down = tarry__divide_up(whole->rows, self->part_rows);
    const int64_t least = tarry__divide_up(LEAST_PART_WORK / depth + 1, self->part_rows);
    int64_t across = workers == 1 ? 1 : tarry__divide_up(PARTS_PER_WORKER * workers, self->down);
    across = tarry__larger(1, tarry__smaller(across, whole->columns / least));
    self->part_columns = even_share(whole->columns, across, PART_SUMS / self->part_rows,
                                    self->kernels->panel_columns);
    return self->down * tarry__divide_up(whole->columns, self->part_columns);
}

/* Parts that share their columns are neighbours. */
static void multiply_parts(void *data, void *scratch, int64_t begin, int64_t end) {
    const job *self = data;
    for (int64_t index = begin; index < end; index++) {
        const int64_t row = index % self->down * self->part_rows,
                      column = index / self->down * self->part_columns;
        tarry__integer_product part = self->whole;
        part.out += row * part.out_pitch + column;
        part.a.data += row * part.a.row_stride;
        part.a_zeros.data += row * part.a_zeros.row_stride;
        part.b.data += column * part.b.column_stride;
        part.b_zeros.data += column * part.b_zeros.column_stride;
        if (part.panels)
            part.panels += column / self->kernels->panel_columns * self->panel_bytes;
        part.rows = tarry__smaller(self->part_rows, part.rows - row);
        part.columns = tarry__smaller(self->part_columns, part.columns - column);
        self->kernels->multiply(&part, scratch);
        tarry__epilogue_take(&self->epilogue, (tarry__strip){row, column, part.rows, part.columns});
    }
}

bool tarry__multiply_integers(const tarry__team *team, const tarry__integer_product *product,
                              const tarry__keeper *keeper, tarry__epilogue epilogue) {
    const tarry__integer_tiles *kernels = tarry__kernels->integer_products;
    job self = {team, kernels, *product, epilogue,
                .panel_bytes = kernels->panel_bytes(product->depth)};
    if (keeper && product->b.column_stride != 0 &&
        product->depth * product->columns >= LEAST_KEPT_ELEMENTS) {
        const tarry__packer packer = {kernels, 0, (size_t)(count_panels(&self) * self.panel_bytes),
                                      pack, &self};
        self.whole.panels = keeper->find(keeper->context, &packer);
    }
    const int64_t parts = cut(&self);
    return tarry__team_for_with_scratch(
        team, multiply_parts, &self, parts, 1,
        (size_t)kernels->scratch_bytes(self.part_rows, product->depth));
}
