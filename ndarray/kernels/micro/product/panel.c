/* The block kernel of one instruction set, and the loops that make a whole product of it. */
#include "ndarray/kernels/micro/product/panel.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/map/move_loops.h"
#include "ndarray/kernels/micro/product/block_sums.h"

enum {
    UNROLLED_STEPS = 8 / MOST_VECTORS,
    FEW_ROWS = 2 * TARRY__BLOCK_ROWS,
    A_AHEAD = 8, /* the steps by which prefetches lead */
    PANEL_AHEAD = 3,
    /* A wide pass has the time to prefetch its panel, which may then stream from the second-level
     * cache. A narrow one needs it in the first. */
    STREAMS_PANEL = MOST_VECTORS == 4,
    NEAR_STRIDE = STREAMS_PANEL ? 512 : 64,
};

TARRY__INLINE void add_segment(block_sums sums, const tarry__panel_block *block,
                               const tarry__segment *segment, const float *panel, uintptr_t ahead,
                               int rows, int vectors) {
#pragma GCC unroll UNROLLED_STEPS
    for (int64_t step = 0; step < segment->length; step++) {
        tarry__vf32 right[MOST_VECTORS];
        __builtin_prefetch(
            (const void *)(ahead + (uintptr_t)(step * block->ahead_stride) * sizeof(float)));
        EACH_VECTOR(i) {
            right[i] = tarry__load_f32(panel + step * block->panel_stride + i * LANES);
            if (STREAMS_PANEL && vectors > 1)
                __builtin_prefetch(panel + (step + PANEL_AHEAD) * block->panel_stride + i * LANES);
        }
        EACH_ROW(row, rows) {
            tarry__vf32 left = tarry__splat_f32(segment->a[row][step * block->a_stride]);
            EACH_VECTOR(i) sums[row][i] = tarry__multiply_add_f32(left, right[i], sums[row][i]);
        }
    }
}

/* Computes the block's columns from `first`, as far as the vectors reach. */
TARRY__INLINE void run_pass(const tarry__panel_block *block, int64_t first, int rows, int vectors) {
    const pass part = {first, vectors, block->columns - first - (int64_t)(vectors - 1) * LANES,
                       rows, rows};
    block_sums sums;
    EACH_ROW(row, rows) {
        EACH_VECTOR(i) sums[row][i] = (tarry__vf32){0};
    }
    for (int64_t i = 0, steps = 0; i < block->segment_count; steps += block->segments[i++].length)
        add_segment(
            sums, block, &block->segments[i], block->panel + steps * block->panel_stride + first,
            block->ahead + (uintptr_t)(steps * block->ahead_stride) * sizeof(float), rows, vectors);
    if (block->accumulates)
        add_matrix(sums, part, block->out, block->out_stride);
    store_sums(sums, part, block);
}

/* Each shape is a function of its own. Inlined into one, they would all pay for each other's
 * set-up. */
#define DEFINE_PASS(rows, vectors)                                                                 \
    static void pass_##rows##_##vectors(const tarry__panel_block *block, int64_t first) {          \
        run_pass(block, first, rows, vectors);                                                     \
    }
#define NAME_PASS(rows, vectors) [(vectors)-1][(rows)-1] = pass_##rows##_##vectors,
#define EACH_HEIGHT(X, vectors)                                                                    \
    X(1, vectors) X(2, vectors) X(3, vectors) X(4, vectors) X(5, vectors) X(6, vectors)
#if MOST_VECTORS == 4
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#else
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#endif

EACH_SHAPE(DEFINE_PASS)

static void (*const passes[MOST_VECTORS][TARRY__BLOCK_ROWS])(const tarry__panel_block *,
                                                             int64_t) = {EACH_SHAPE(NAME_PASS)};

/* The residual is needed last, so it has time to arrive. */
void TARRY__ISA_NAME(tarry__multiply_block)(const tarry__panel_block *block) {
    const tarry__epilogue *epilogue = block->epilogue;
    prefetch_next_output(block, 0, block->columns);
    if (epilogue && epilogue->residual)
        prefetch_rows((uintptr_t)epilogue->residual, epilogue->residual_stride, block->columns);
    for (int64_t first = 0; first < block->columns; first += PASS_COLUMNS) {
        int64_t columns = tarry__smaller(PASS_COLUMNS, block->columns - first);
        passes[(columns - 1) / LANES][block->rows - 1](block, first);
    }
}

/* Copies part of B into dense rows of `width` elements. The padding is zeros, because stale bits
 * could be subnormal, which is slow. */
static void pack(float *to, int64_t width, const tarry__matrix *b, int64_t depth, int64_t columns) {
    const float *from = b->data;
    if (b->column_stride != 1 && columns > 1) {
        for (int64_t step = 1; columns < width && step <= depth; step++)
            tarry__store_f32(to + step * width - LANES, (tarry__vf32){0});
        const tarry__mover *mover = &TARRY__ISA_NAME(tarry__movers)[__builtin_ctzl(sizeof *to)];
        mover->transpose(to, width, from, b->column_stride, depth, columns);
        return;
    }
    const int64_t stride = b->row_stride;
    for (int64_t step = 0; step < depth; step++) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < PASS_COLUMNS; i += LANES) {
            if (i < columns)
                tarry__store_f32(to + step * width + i,
                                 load_some(from + step * stride + i, columns - i));
        }
    }
}

/* Rows that lie far apart compete for a few of the cache's sets, and unaligned ones straddle its
 * lines. A copy cures both, which pays if enough blocks read it. */
static bool serves_as_panel(const tarry__matrix *b, int64_t rows, int64_t columns) {
    if (b->column_stride != 1 || columns % LANES != 0)
        return false;
    return rows <= FEW_ROWS || (b->row_stride <= NEAR_STRIDE && b->row_stride % LANES == 0 &&
                                (uintptr_t)b->data % TARRY__VECTOR_BYTES == 0);
}

/* A product that is at most one pass wide, and one slice deep. */
static void multiply_panel(const tarry__product *part, bool accumulates) {
    _Alignas(64) float copy[TARRY__SLICE_DEPTH * PASS_COLUMNS];
    tarry__segment segment = {.length = part->depth};
    tarry__panel_block block = {.segments = &segment,
                                .segment_count = 1,
                                .a_stride = part->a.column_stride,
                                .panel = part->b.data,
                                .panel_stride = part->b.row_stride,
                                .out_stride = part->out.row_stride,
                                .columns = part->columns,
                                .ahead_stride = part->a.column_stride,
                                .accumulates = accumulates};
    if (!serves_as_panel(&part->b, part->rows, part->columns)) {
        block.panel = copy;
        block.panel_stride = tarry__divide_up(part->columns, LANES) * LANES;
        pack(copy, block.panel_stride, &part->b, part->depth, part->columns);
    }
    for (int64_t row = 0; row < part->rows; row += block.rows) {
        block.rows = tarry__block_rows(part->rows - row);
        block.out = (float *)part->out.data + row * block.out_stride;
        for (int64_t i = 0; i < block.rows; i++)
            segment.a[i] = (const float *)part->a.data + (row + i) * part->a.row_stride;
        /* Where A is transposed, every step is in another cache line. */
        block.ahead = (uintptr_t)segment.a[block.rows - 1] +
                      (uintptr_t)(A_AHEAD * block.a_stride) * sizeof(float);
        TARRY__ISA_NAME(tarry__multiply_block)(&block);
    }
}

bool TARRY__ISA_NAME(tarry__multiply_panels)(const tarry__product *product) {
    const tarry__matrix a = product->a, b = product->b;
    int64_t slices = tarry__divide_up(product->depth, TARRY__SLICE_DEPTH);
    int64_t slice = tarry__divide_up(product->depth, slices);
    tarry__product part = *product;
    for (int64_t step = 0; step < product->depth; step += slice) {
        part.depth = tarry__smaller(slice, product->depth - step);
        part.a.data = (float *)a.data + step * a.column_stride;
        for (int64_t column = 0; column < product->columns; column += PASS_COLUMNS) {
            part.columns = tarry__smaller(PASS_COLUMNS, product->columns - column);
            part.b.data = (float *)b.data + step * b.row_stride + column * b.column_stride;
            part.out.data = (float *)product->out.data + column;
            multiply_panel(&part, step > 0);
        }
    }
    return true;
}
