/* The loops around the kernels for streams and for dot products. */
#include "ndarray/kernels/product/section.h"

#include <string.h>

#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/product/finish.h"
#include "ndarray/kernels/product/pack.h"
#include "ndarray/kernels/product/tiles.h"

enum {
    SLICE = TARRY__SLICE_DEPTH,
    DOT_RUN = 1024, /* of lanes that are read where they lie */
    DOT_DEPTH = 64, /* packed at once */
};

void tarry__section_plan(tarry__product_plan *plan, const tarry__product *whole,
                         const tarry__product_part *part) {
    const tarry__multiplier *kernels = plan->kernels;
    const tarry__product *product = &part->product;
    if (plan->way == TARRY__BY_TILES) {
        tarry__tiles_plan(plan, whole, part);
    } else if (plan->way == TARRY__BY_STREAM) {
        plan->packs_a = !tarry__has_word_rows(kernels, product);
        if (plan->packs_a)
            plan->packed_a_bytes =
                (size_t)(product->rows *
                         tarry__row_pitch(kernels,
                                          tarry__smaller(product->depth, TARRY__LONGEST_SUM)));
    } else if (!plan->spreads && !plan->is_short) {
        plan->packed_a_bytes = plan->packed_b_bytes =
            (size_t)tarry__word_bytes(kernels, (int64_t)DOT_DEPTH * TARRY__DOT_LANES);
    }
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
        stream.a_stride = tarry__row_pitch(kernels, product->depth);
        tarry__pack_rows(kernels, self->packing, stream.a_stride, product->a, product->rows,
                         product->depth);
    }
    kernels->readers[b.dtype]->stream[is_along](&stream);
}

static void sum_dense_dots(const tarry__section *self) {
    const tarry__product *product = &self->part->product;
    const tarry__lines a = tarry__lines_of(product->a, product->columns, product->depth, true);
    const tarry__lines b = tarry__lines_of(tarry__matrix_transposed(product->b), product->columns,
                                           product->depth, true);
    const tarry__multiplier *kernels = self->plan->kernels;
    if (self->plan->spreads)
        kernels->readers[product->a.dtype]->spread_dots(self->sums.data, &a, &b);
    else
        kernels->short_dots(self->sums.data, &a, &b);
}

static bool has_adjacent_words(const tarry__multiplier *kernels, tarry__patch a, tarry__patch b) {
    return kernels->word_steps == 1 && tarry__holds_words(kernels, a) &&
           tarry__holds_words(kernels, b) && a.row_stride == 1 && b.row_stride == 1;
}

/* The dot products of some rows of `a` with those of `b`, over at most one slice. */
static void sum_lanes(const tarry__section *self, void *sums, tarry__patch a, tarry__patch b,
                      int64_t lanes, int64_t depth) {
    const tarry__multiplier *kernels = self->plan->kernels;
    memset(sums, 0, (size_t)tarry__word_bytes(kernels, tarry__whole_lanes(kernels, lanes)));
    if (has_adjacent_words(kernels, a, b)) {
        const tarry__lines x = tarry__lines_of(a, lanes, depth, false),
                           y = tarry__lines_of(b, lanes, depth, false);
        kernels->add_dots(sums, &x, &y);
        return;
    }
    const tarry__panels left = {self->packing, TARRY__DOT_LANES, 0},
                        right = {self->packing + self->plan->packed_a_bytes, TARRY__DOT_LANES, 0};
    const int64_t stride = tarry__word_bytes(kernels, TARRY__DOT_LANES);
    for (int64_t step = 0; step < depth; step += DOT_DEPTH) {
        const int64_t steps = tarry__smaller(DOT_DEPTH, depth - step),
                      words = tarry__words_in(kernels, steps);
        tarry__pack_panels(kernels, &left, tarry__matrix_from(a, 0, step), lanes, steps);
        tarry__pack_panels(kernels, &right, tarry__matrix_from(b, 0, step), lanes, steps);
        kernels->add_dots(sums, &(tarry__lines){left.data, stride, lanes, words},
                          &(tarry__lines){right.data, stride, lanes, words});
    }
}

static void put(const tarry__multiplier *kernels, char *to, const char *from, int64_t count,
                bool accumulates) {
    if (accumulates)
        kernels->add(to, from, count);
    else
        memcpy(to, from, (size_t)tarry__word_bytes(kernels, count));
}

/* Each lane takes one of the dot products. Or, if they are long, one of their whole slices. */
static void sum_dots(const tarry__section *self) {
    const tarry__multiplier *kernels = self->plan->kernels;
    const tarry__product *product = &self->part->product;
    const tarry__patch a = product->a, b = tarry__matrix_transposed(product->b);
    const int64_t slices = product->depth / SLICE;
    const bool takes_slices = slices >= self->plan->least_lane_slices;
    const int64_t most = has_adjacent_words(kernels, a, b) ? DOT_RUN : TARRY__DOT_LANES;
    _Alignas(64) char sums[DOT_RUN * sizeof(double)];
    for (int64_t column = 0; takes_slices && column < product->columns; column++) {
        tarry__patch x = tarry__matrix_from(a, column, 0), y = tarry__matrix_from(b, column, 0);
        x.row_stride = SLICE * x.column_stride;
        y.row_stride = SLICE * y.column_stride;
        sum_lanes(self, sums, x, y, slices, SLICE);
        kernels->add_up(self->sums.data + tarry__word_bytes(kernels, column), sums, slices);
    }
    for (int64_t column = 0; column < product->columns; column += most) {
        const int64_t lanes = tarry__smaller(most, product->columns - column);
        for (int64_t step = takes_slices ? slices * SLICE : 0; step < product->depth;
             step += SLICE) {
            sum_lanes(self, sums, tarry__matrix_from(a, column, step),
                      tarry__matrix_from(b, column, step), lanes,
                      tarry__smaller(SLICE, product->depth - step));
            put(kernels, self->sums.data + tarry__word_bytes(kernels, column), sums, lanes,
                step > 0);
        }
    }
}

bool tarry__section_sum(const tarry__section *self) {
    tarry__take_overflow();
    if (self->plan->way == TARRY__BY_TILES)
        return tarry__tiles_sum(self);
    if (self->plan->way == TARRY__BY_STREAM)
        sum_stream(self);
    else
        (self->plan->spreads || self->plan->is_short ? sum_dense_dots : sum_dots)(self);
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
    if (plan->options.accumulates || size > TARRY__PIECE_SCRATCH)
        return tarry__team_for_with_scratch(team, fn, data, count, grain, size);
    borrowing_loop loop = {team, fn, data, size, false};
    tarry__team_for(team, run_borrowing, &loop, count, grain);
    return !atomic_load(&loop.failed);
}
