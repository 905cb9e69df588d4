/* The loops around the microkernels.
 *
 * For tiles, one slice of a block of `b` is packed into the second-level cache, and strips of `a`
 * pass by it, mostly from where they lie. Meanwhile the kernels prefetch the next strip and the
 * next block, so that packing does not wait for memory. */
#include "ndarray/kernels/product/section.h"

#include <string.h>

#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/product/finish.h"
#include "ndarray/kernels/product/pack.h"

enum {
    SLICE = TARRY__SLICE_DEPTH,
    STRIP_ROWS = 8 * TARRY__BLOCK_ROWS,
    BLOCK_BYTES = 256 << 10,
    NEAR_BYTES = 32 << 10, /* fit the first-level cache */
    DOT_DEPTH = 64,        /* packed at once */
};

static int64_t word_bytes(const tarry__multiplier *kernels, int64_t count) {
    return tarry__bytes_of(count, kernels->sum_dtype);
}

/* Of a packed row of `a`. An odd number of lines keeps the rows from competing for cache sets. */
static int64_t row_pitch(const tarry__multiplier *kernels, int64_t depth) {
    const int64_t bytes = word_bytes(kernels, tarry__words_in(kernels, depth));
    return (tarry__divide_up(bytes, TARRY__LINE_BYTES) | 1) * TARRY__LINE_BYTES;
}

static bool holds_words(const tarry__multiplier *kernels, tarry__patch operand) {
    return kernels->readers[operand.dtype] == kernels->readers[kernels->word_dtype];
}

/* Whether `a` has dense rows of whole words. */
static bool has_word_rows(const tarry__multiplier *kernels, const tarry__product *product) {
    return holds_words(kernels, product->a) && product->a.column_stride == 1 &&
           product->depth % kernels->word_steps == 0;
}

/* Whether a matrix's rows are so close together that they can all stay in the nearest cache. */
static bool is_compact(tarry__patch matrix, int64_t rows) {
    return matrix.row_stride >= 0 &&
           tarry__bytes_of(matrix.row_stride, matrix.dtype) <= 2 * NEAR_BYTES / rows;
}

static void plan_tiles(tarry__product_plan *plan, const tarry__product_part *part) {
    const tarry__multiplier *kernels = plan->kernels;
    const tarry__product *product = &part->product;
    const int64_t depth = tarry__smaller(product->depth, SLICE), panel = kernels->panel_columns;
    const int64_t column_bytes = word_bytes(kernels, tarry__words_in(kernels, depth));
    const bool has_single_steps = kernels->word_steps == 1;
    const bool is_ragged = (product->columns & (kernels->lanes - 1)) != 0;
    plan->packs_a = !has_word_rows(kernels, product) &&
                    !(has_single_steps && holds_words(kernels, product->a) &&
                      (is_compact(tarry__matrix_transposed(product->a), depth)));
    plan->packs_b = !has_single_steps || !holds_words(kernels, product->b) ||
                    product->b.column_stride != 1 || !is_compact(product->b, depth) ||
                    (product->rows > 4 * TARRY__BLOCK_ROWS &&
                     (is_ragged || ((uintptr_t)product->b.data |
                                    (uintptr_t)word_bytes(kernels, product->b.row_stride)) %
                                           (uintptr_t)word_bytes(kernels, kernels->lanes) !=
                                       0));
    plan->block_columns = product->columns;
    if (product->columns > panel) {
        const int64_t most =
            tarry__larger(1, (product->rows <= STRIP_ROWS ? BLOCK_BYTES / 2 : BLOCK_BYTES) /
                                 column_bytes / panel) *
            panel;
        const int64_t blocks = tarry__divide_up(product->columns, most);
        plan->block_columns = tarry__divide_up(product->columns, blocks * panel) * panel;
    }
    /* A strip of a few short rows would not repay its overhead. */
    plan->strip_rows = STRIP_ROWS;
    while (plan->strip_rows < product->rows &&
           plan->strip_rows * (column_bytes + word_bytes(kernels, plan->block_columns)) <
               NEAR_BYTES / 4)
        plan->strip_rows *= 2;
    const int64_t rows =
        tarry__whole_lanes(kernels, tarry__smaller(plan->strip_rows, product->rows));
    if (plan->packs_a)
        plan->packed_a_bytes = (size_t)(part->items * rows * row_pitch(kernels, depth));
    if (plan->packs_b)
        plan->packed_b_bytes =
            (size_t)(part->items * tarry__whole_lanes(kernels, plan->block_columns) * column_bytes);
}

void tarry__section_plan(tarry__product_plan *plan, const tarry__product_part *part) {
    const tarry__multiplier *kernels = plan->kernels;
    const tarry__product *product = &part->product;
    if (plan->way == TARRY__BY_TILES) {
        plan_tiles(plan, part);
    } else if (plan->way == TARRY__BY_STREAM) {
        plan->packs_a = !has_word_rows(kernels, product);
        if (plan->packs_a)
            plan->packed_a_bytes =
                (size_t)(product->rows *
                         row_pitch(kernels, tarry__smaller(product->depth, TARRY__LONGEST_SUM)));
    } else {
        plan->packed_a_bytes = plan->packed_b_bytes =
            (size_t)word_bytes(kernels, (int64_t)DOT_DEPTH * TARRY__DOT_LANES);
    }
}

/* Makes `from`, which is the first item's, the right side of a slice that has its sizes. */
static void take_block(const tarry__section *self, tarry__slice_product *slice, tarry__patch from,
                       int64_t depth) {
    const tarry__product_plan *plan = self->plan;
    const tarry__multiplier *kernels = plan->kernels;
    const int64_t leap = tarry__bytes_of(plan->b_item_stride, from.dtype);
    slice->is_padded = plan->packs_b;
    if (!plan->packs_b) {
        slice->b = from.data;
        slice->b_word_stride = word_bytes(kernels, from.row_stride);
        slice->b_panel_stride = word_bytes(kernels, kernels->panel_columns);
        slice->b_item_stride = leap;
        return;
    }
    const int64_t lanes = tarry__whole_lanes(kernels, slice->columns);
    tarry__panels panels = {.width = tarry__smaller(kernels->panel_columns, lanes)};
    char *start = self->packing + plan->packed_a_bytes;
    slice->b = start;
    slice->b_word_stride = word_bytes(kernels, panels.width);
    slice->b_panel_stride = panels.panel_stride = slice->b_word_stride * slice->words;
    slice->b_item_stride = leap ? tarry__divide_up(lanes, panels.width) * panels.panel_stride : 0;
    for (int64_t item = 0; item < (leap ? slice->items : 1); item++) {
        tarry__patch lines = tarry__matrix_transposed(from);
        lines.data += item * leap;
        panels.data = start + item * slice->b_item_stride;
        tarry__pack_panels(kernels, &panels, lines, slice->columns, depth);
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
        slice->a_word_stride = word_bytes(kernels, from.column_stride);
        slice->a_item_stride = leap;
        return;
    }
    const bool is_panel = from.row_stride == 1 && from.column_stride != 1;
    const int64_t width = tarry__whole_lanes(kernels, slice->rows),
                  pitch = row_pitch(kernels, depth);
    slice->a = self->packing;
    slice->a_row_stride = is_panel ? word_bytes(kernels, 1) : pitch;
    slice->a_word_stride = word_bytes(kernels, is_panel ? width : 1);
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
           tarry__divide_up(slice->words, TARRY__WORDS_PER_TURN);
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
            look_at(tarry__matrix_from(product->b, next_step, next_column),
                    tarry__smaller(SLICE, product->depth - next_step),
                    tarry__smaller(plan->block_columns, product->columns - next_column),
                    count_turns(plan->kernels, slice, left));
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

static bool sum_tiles(const tarry__section *self) {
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
            take_block(self, &slice, tarry__matrix_from(product->b, step, column), depth);
            for (int64_t row = 0; row < product->rows; row += slice.rows) {
                slice.rows = tarry__smaller(plan->strip_rows, product->rows - row);
                slice.out =
                    self->sums.data + row * slice.out_stride + word_bytes(plan->kernels, column);
                take_strip(self, &slice, tarry__matrix_from(product->a, row, step), depth);
                if (slice.ahead)
                    look_on(self, &slice, row, column, step);
                plan->kernels->multiply(&slice);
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

static void sum_stream(const tarry__section *self) {
    const tarry__multiplier *kernels = self->plan->kernels;
    const tarry__product *product = &self->part->product;
    const tarry__patch b = tarry__matrix_transposed(product->b);
    const bool is_along = b.row_stride != 1;
    tarry__stream_product stream = {
        .a = product->a.data,
        .b = b.data,
        .out = self->sums.data,
        .rows = product->rows,
        .columns = product->columns,
        .depth = product->depth,
        .a_stride = tarry__bytes_of(product->a.row_stride, product->a.dtype),
        .b_stride = tarry__lines_of(b, product->columns, product->depth, is_along).stride,
        .out_stride = self->sums.row_stride};
    if (self->plan->packs_a) {
        stream.a = self->packing;
        stream.a_stride = row_pitch(kernels, product->depth);
        tarry__pack_rows(kernels, self->packing, stream.a_stride, product->a, product->rows,
                         product->depth);
    }
    kernels->readers[b.dtype]->stream[is_along](&stream);
}

/* The dot products of some rows of `a` with those of `b`, over at most one slice. */
static void sum_lanes(const tarry__section *self, void *sums, tarry__patch a, tarry__patch b,
                      int64_t lanes, int64_t depth) {
    const tarry__multiplier *kernels = self->plan->kernels;
    const tarry__operand_reader *reader = kernels->readers[a.dtype];
    if (reader && a.dtype == b.dtype && a.column_stride == 1 && b.column_stride == 1) {
        const tarry__lines left = tarry__lines_of(a, lanes, depth, true),
                           right = tarry__lines_of(b, lanes, depth, true);
        reader->dots(sums, &left, &right);
        return;
    }
    const tarry__panels left = {self->packing, TARRY__DOT_LANES, 0},
                        right = {self->packing + self->plan->packed_a_bytes, TARRY__DOT_LANES, 0};
    memset(sums, 0, (size_t)word_bytes(kernels, TARRY__DOT_LANES));
    for (int64_t step = 0; step < depth; step += DOT_DEPTH) {
        const int64_t steps = tarry__smaller(DOT_DEPTH, depth - step);
        tarry__pack_panels(kernels, &left, tarry__matrix_from(a, 0, step), lanes, steps);
        tarry__pack_panels(kernels, &right, tarry__matrix_from(b, 0, step), lanes, steps);
        kernels->add_dots(sums, left.data, right.data, tarry__words_in(kernels, steps), lanes);
    }
}

static void put(const tarry__multiplier *kernels, char *to, const char *from, int64_t count,
                bool accumulates) {
    if (accumulates)
        kernels->add(to, from, count);
    else
        memcpy(to, from, (size_t)word_bytes(kernels, count));
}

/* Each lane takes one of the dot products. Or, if they are long, one of their whole slices. */
static void sum_dots(const tarry__section *self) {
    const tarry__multiplier *kernels = self->plan->kernels;
    const tarry__product *product = &self->part->product;
    const tarry__patch a = product->a, b = tarry__matrix_transposed(product->b);
    const int64_t slices = product->depth / SLICE;
    const bool takes_slices = slices >= self->plan->least_lane_slices;
    _Alignas(64) char sums[TARRY__DOT_LANES * sizeof(double)];
    for (int64_t column = 0; takes_slices && column < product->columns; column++) {
        tarry__patch x = tarry__matrix_from(a, column, 0), y = tarry__matrix_from(b, column, 0);
        x.row_stride = SLICE * x.column_stride;
        y.row_stride = SLICE * y.column_stride;
        sum_lanes(self, sums, x, y, slices, SLICE);
        kernels->add_up(self->sums.data + word_bytes(kernels, column), sums, slices);
    }
    for (int64_t column = 0; column < product->columns; column += TARRY__DOT_LANES) {
        const int64_t lanes = tarry__smaller(TARRY__DOT_LANES, product->columns - column);
        for (int64_t step = takes_slices ? slices * SLICE : 0; step < product->depth;
             step += SLICE) {
            sum_lanes(self, sums, tarry__matrix_from(a, column, step),
                      tarry__matrix_from(b, column, step), lanes,
                      tarry__smaller(SLICE, product->depth - step));
            put(kernels, self->sums.data + word_bytes(kernels, column), sums, lanes, step > 0);
        }
    }
}

bool tarry__section_sum(const tarry__section *self) {
    tarry__take_overflow();
    if (self->plan->way == TARRY__BY_TILES)
        return sum_tiles(self);
    (self->plan->way == TARRY__BY_STREAM ? sum_stream : sum_dots)(self);
    const bool has_overflowed = tarry__take_overflow();
    if (self->finisher)
        tarry__product_finish(self->finisher, self->plan, self->part, self->sums, has_overflowed);
    return has_overflowed;
}

typedef struct {
    const tarry__team *team;
    tarry__scratch_range_fn fn;
    void *data;
    size_t size;
    atomic_bool failed;
} borrowing_loop;

static void run_borrowing(void *data, int64_t begin, int64_t end) {
    borrowing_loop *loop = data;
    void *scratch = loop->size ? tarry__scratch_borrow(loop->team, loop->size) : loop;
    if (scratch)
        loop->fn(loop->data, scratch, begin, end);
    else
        atomic_store(&loop->failed, true);
    if (loop->size)
        tarry__scratch_return(scratch);
}

bool tarry__product_for(const tarry__team *team, const tarry__product_plan *plan,
                        tarry__scratch_range_fn fn, void *data, int64_t count, int64_t grain,
                        size_t size) {
    if (plan->ending.accumulates || size > TARRY__PIECE_SCRATCH)
        return tarry__team_for_with_scratch(team, fn, data, count, grain, size);
    borrowing_loop loop = {team, fn, data, size, false};
    tarry__team_for(team, run_borrowing, &loop, count, grain);
    return !atomic_load(&loop.failed);
}
