/* One slice of a block of `b` is packed into the second-level cache, and strips of `a` pass by it,
 * mostly from where they lie. Meanwhile the kernels prefetch the next strip and the next block, so
 * that packing does not wait for memory. */
#include "ndarray/kernels/product/tiles.h"

#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/product/finish.h"
#include "ndarray/kernels/product/kept.h"

enum {
    SLICE = TARRY__SLICE_DEPTH,
    STRIP_ROWS = 8 * TARRY__BLOCK_ROWS,
    FEW_ROWS = 4 * TARRY__BLOCK_ROWS,
    BLOCK_BYTES = 256 << 10,
    NEAR_BYTES = 32 << 10, /* fit the first-level cache */
};

/* Whether a matrix's rows are so close together that they can all stay in the nearest cache. */
static bool is_compact(tarry__patch matrix, int64_t rows) {
    return matrix.row_stride >= 0 &&
           tarry__bytes_of(matrix.row_stride, matrix.dtype) <= 2 * NEAR_BYTES / rows;
}

/* A few rows are done with a block so soon that it had better stay nearer, unless that would leave
 * only short runs to read. */
static int64_t block_bytes(const tarry__product *product) {
    if (product->rows > STRIP_ROWS)
        return BLOCK_BYTES;
    return product->b.column_stride == 1 ? BLOCK_BYTES / 2 : BLOCK_BYTES / 4;
}

/* Rows that lie far apart compete for a few of the cache's sets, and unaligned ones straddle its
 * lines. A copy cures both, which pays if enough tiles read it. */
static bool serves_as_panels(const tarry__multiplier *kernels, const tarry__product *whole,
                             int64_t depth) {
    const tarry__patch b = whole->b;
    if (kernels->word_steps > 1 || !tarry__holds_words(kernels, b) || b.column_stride != 1 ||
        !is_compact(b, depth))
        return false;
    return whole->rows <= FEW_ROWS ||
           (((whole->columns | b.row_stride) & (kernels->lanes - 1)) == 0 &&
            (uintptr_t)b.data % (uintptr_t)tarry__word_bytes(kernels, kernels->lanes) == 0);
}

static bool serves_as_strips(const tarry__multiplier *kernels, const tarry__product *whole,
                             int64_t depth) {
    return tarry__has_word_rows(kernels, whole) ||
           (kernels->word_steps == 1 && tarry__holds_words(kernels, whole->a) &&
            is_compact(tarry__matrix_transposed(whole->a), depth));
}

void tarry__tiles_plan(tarry__product_plan *plan, const tarry__product *whole,
                       const tarry__product_part *part) {
    const tarry__multiplier *kernels = plan->kernels;
    const tarry__product *product = &part->product;
    const int64_t depth = tarry__smaller(product->depth, SLICE), panel = kernels->panel_columns;
    const int64_t column_bytes = tarry__word_bytes(kernels, tarry__words_in(kernels, depth));
    plan->packs_a = !serves_as_strips(kernels, whole, depth);
    plan->packs_b = !serves_as_panels(kernels, whole, depth);
    plan->block_columns = product->columns;
    if (product->columns > panel) {
        const int64_t most = tarry__larger(1, block_bytes(product) / column_bytes / panel) * panel;
        const int64_t blocks = tarry__divide_up(product->columns, most);
        plan->block_columns = tarry__divide_up(product->columns, blocks * panel) * panel;
    }
    /* A strip of a few short rows would not repay its overhead. */
    plan->strip_rows = STRIP_ROWS;
    while (plan->strip_rows < product->rows &&
           plan->strip_rows * (column_bytes + tarry__word_bytes(kernels, plan->block_columns)) <
               NEAR_BYTES / 4)
        plan->strip_rows *= 2;
    const int64_t rows =
        tarry__whole_lanes(kernels, tarry__smaller(plan->strip_rows, product->rows));
    if (plan->packs_a)
        plan->packed_a_bytes = (size_t)(part->items * rows * tarry__row_pitch(kernels, depth));
    if (plan->packs_b)
        plan->packed_b_bytes =
            (size_t)(part->items * tarry__whole_lanes(kernels, plan->block_columns) * column_bytes);
}

static const char *kept_block(const tarry__section *self, int64_t step, int64_t column,
                              int64_t depth) {
    return self->plan->kept_b +
           tarry__kept_offset(self->plan, step, self->part->column + column, depth);
}

/* Makes the block from that step and column the right side of a slice that has its sizes. */
static void take_block(const tarry__section *self, tarry__slice_product *slice, int64_t step,
                       int64_t column, int64_t depth) {
    const tarry__product_plan *plan = self->plan;
    const tarry__multiplier *kernels = plan->kernels;
    const tarry__patch from = tarry__matrix_from(self->part->product.b, step, column);
    const int64_t leap = tarry__bytes_of(plan->b_item_stride, from.dtype);
    slice->is_padded = plan->packs_b;
    if (plan->kept_b) {
        slice->b = kept_block(self, step, column, depth);
        slice->b_word_stride = tarry__word_bytes(kernels, kernels->panel_columns);
        slice->b_panel_stride = slice->b_word_stride * slice->words;
        slice->b_item_stride = 0;
        return;
    }
    if (!plan->packs_b) {
        slice->b = from.data;
        slice->b_word_stride = tarry__word_bytes(kernels, from.row_stride);
        slice->b_panel_stride = tarry__word_bytes(kernels, kernels->panel_columns);
        slice->b_item_stride = leap;
        return;
    }
    const int64_t lanes = tarry__whole_lanes(kernels, slice->columns);
    tarry__panels panels = {.width = tarry__smaller(kernels->panel_columns, lanes)};
    char *start = self->packing + plan->packed_a_bytes;
    slice->b = start;
    slice->b_word_stride = tarry__word_bytes(kernels, panels.width);
    slice->b_panel_stride = panels.panel_stride = slice->b_word_stride * slice->words;
    slice->b_item_stride = leap ? tarry__divide_up(lanes, panels.width) * panels.panel_stride : 0;
    const int64_t left_to_kernel =
        slice->items == 1 && tarry__packs_in_passing(kernels, &self->part->product)
            ? slice->columns / kernels->panel_columns
            : 0;
    const int64_t first = left_to_kernel * kernels->panel_columns;
    slice->unpacked = left_to_kernel > 0 ? from.data : NULL;
    slice->unpacked_stride = tarry__bytes_of(from.row_stride, from.dtype);
    for (int64_t item = 0; first < slice->columns && item < (leap ? slice->items : 1); item++) {
        tarry__patch lines = tarry__matrix_transposed(tarry__matrix_from(from, 0, first));
        lines.data += item * leap;
        panels.data = start + item * slice->b_item_stride + left_to_kernel * panels.panel_stride;
        tarry__pack_panels(kernels, &panels, lines, slice->columns - first, depth);
    }
}

/* The same for the left side. A packed strip keeps the order that it had. */
static void take_strip(const tarry__section *self, tarry__slice_product *slice, tarry__patch from,
                       int64_t depth) {
    const tarry__product_plan *plan = self->plan;
    const tarry__multiplier *kernels = plan->kernels;
    const int64_t leap = tarry__bytes_of(plan->a_item_stride, from.dtype);
    if (!plan->packs_a) {
        slice->a = from.data;
        slice->a_row_stride = tarry__bytes_of(from.row_stride, from.dtype);
        slice->a_word_stride = tarry__word_bytes(kernels, from.column_stride);
        slice->a_item_stride = leap;
        return;
    }
    const bool is_panel = from.row_stride == 1 && from.column_stride != 1;
    const int64_t width = tarry__whole_lanes(kernels, slice->rows),
                  pitch = tarry__row_pitch(kernels, depth);
    slice->a = self->packing;
    slice->a_row_stride = is_panel ? tarry__word_bytes(kernels, 1) : pitch;
    slice->a_word_stride = tarry__word_bytes(kernels, is_panel ? width : 1);
    slice->a_item_stride = leap ? width * pitch : 0;
    for (int64_t item = 0; item < (leap ? slice->items : 1); item++) {
        char *to = self->packing + item * slice->a_item_stride;
        tarry__patch lines = from;
        lines.data += item * leap;
        if (is_panel)
            tarry__pack_panels(kernels, &(tarry__panels){to, width, 0}, lines, slice->rows, depth);
        else
            tarry__pack_rows(kernels, to, pitch, lines, slice->rows, depth);
    }
}

/* Prefetches a piece of a matrix over about so many turns, if its rows or columns are dense. */
static tarry__lookahead look_at(tarry__patch from, int64_t rows, int64_t columns, int64_t turns) {
    if (from.column_stride != 1 && from.row_stride != 1)
        return (tarry__lookahead){0};
    const bool has_rows = from.column_stride == 1;
    tarry__lookahead ahead = tarry__look_ahead(
        (uintptr_t)from.data, tarry__bytes_of(has_rows ? columns : rows, from.dtype),
        tarry__bytes_of(has_rows ? from.row_stride : from.column_stride, from.dtype),
        has_rows ? rows : columns, 0);
    const int64_t lines = ahead.length / TARRY__LINE_BYTES + 1;
    ahead.rate = tarry__divide_up(lines, tarry__larger(1, turns / ahead.runs));
    return ahead;
}

static int64_t count_turns(const tarry__multiplier *kernels, const tarry__slice_product *slice,
                           int64_t rows) {
    return tarry__divide_up(rows, TARRY__BLOCK_ROWS) *
           tarry__divide_up(slice->columns, kernels->panel_columns) *
           tarry__divide_up(tarry__word_bytes(kernels, slice->words * kernels->panel_columns),
                            TARRY__BYTES_PER_TURN);
}

static tarry__lookahead look_at_block(const tarry__section *self, int64_t step, int64_t column,
                                      int64_t turns) {
    const tarry__product_plan *plan = self->plan;
    const tarry__product *product = &self->part->product;
    const int64_t depth = tarry__smaller(SLICE, product->depth - step);
    const int64_t columns = tarry__smaller(plan->block_columns, product->columns - column);
    if (!plan->kept_b)
        return look_at(tarry__matrix_from(product->b, step, column), depth, columns, turns);
    const tarry__patch run = {(char *)kept_block(self, step, column, depth), 0, 1, TARRY_U8};
    return look_at(run, 1, tarry__kept_offset(plan, 0, columns, depth), turns);
}

/* Aims the lookaheads at what follows the strip from `row`, in the block from `step` and `column`.
 * The next block is fetched late, or the strips would push it out again. */
static void look_on(const tarry__section *self, const tarry__slice_product *slice, int64_t row,
                    int64_t column, int64_t step) {
    const tarry__product_plan *plan = self->plan;
    const tarry__product *product = &self->part->product;
    const int64_t left = product->rows - row, late = 2 * plan->strip_rows;
    const int64_t next_step = step + SLICE < product->depth ? step + SLICE : 0;
    const int64_t next_column = next_step ? column : column + slice->columns;
    const int64_t next_row = left > slice->rows ? row + slice->rows : 0;
    const int64_t a_step = next_row ? step : next_step;
    if (product->rows > slice->rows || column == 0)
        slice->ahead[0] = look_at(tarry__matrix_from(product->a, next_row, a_step),
                                  tarry__smaller(plan->strip_rows, product->rows - next_row),
                                  tarry__smaller(SLICE, product->depth - a_step),
                                  count_turns(plan->kernels, slice, slice->rows));
    if (left <= late && (row == 0 || left + plan->strip_rows > late) &&
        next_column < product->columns)
        slice->ahead[1] =
            look_at_block(self, next_step, next_column, count_turns(plan->kernels, slice, left));
}

static void finish_strip(const tarry__section *self, const tarry__slice_product *slice, int64_t row,
                         int64_t column, bool has_overflowed) {
    tarry__product_part strip = *self->part;
    tarry__product *product = &strip.product;
    product->out = tarry__matrix_from(product->out, row, column);
    product->a = tarry__matrix_from(product->a, row, 0);
    product->b = tarry__matrix_from(product->b, 0, column);
    product->rows = slice->rows;
    product->columns = slice->columns;
    strip.row += row;
    strip.column += column;
    tarry__product_finish(self->finisher, self->plan, &strip,
                          (tarry__part_sums){slice->out, slice->out_stride, slice->out_item_stride},
                          has_overflowed);
}

bool tarry__tiles_sum(const tarry__section *self) {
    const tarry__product_plan *plan = self->plan;
    const tarry__product *product = &self->part->product;
    tarry__lookahead ahead[2] = {0};
    tarry__slice_product slice = {.items = self->part->items,
                                  .out_stride = self->sums.row_stride,
                                  .out_item_stride = self->sums.item_stride,
                                  .ahead = plan->is_far ? ahead : NULL};
    bool has_overflowed = false;
    for (int64_t column = 0; column < product->columns; column += slice.columns) {
        slice.columns = tarry__smaller(plan->block_columns, product->columns - column);
        for (int64_t step = 0; step < product->depth; step += SLICE) {
            const int64_t depth = tarry__smaller(SLICE, product->depth - step);
            slice.words = tarry__words_in(plan->kernels, depth);
            slice.accumulates = step > 0;
            take_block(self, &slice, step, column, depth);
            for (int64_t row = 0; row < product->rows; row += slice.rows) {
                slice.rows = tarry__smaller(plan->strip_rows, product->rows - row);
                slice.out = self->sums.data + row * slice.out_stride +
                            tarry__word_bytes(plan->kernels, column);
                take_strip(self, &slice, tarry__matrix_from(product->a, row, step), depth);
                if (slice.ahead)
                    look_on(self, &slice, row, column, step);
                plan->kernels->multiply(&slice);
                slice.unpacked = NULL;
                if (step + depth < product->depth)
                    continue;
                has_overflowed |= tarry__take_overflow();
                if (self->finisher)
                    finish_strip(self, &slice, row, column, has_overflowed);
            }
        }
    }
    return has_overflowed;
}
