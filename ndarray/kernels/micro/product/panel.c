/* The block kernel of one instruction set. */
#include "ndarray/kernels/micro/product/panel.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/product/block_sums.h"

enum {
    UNROLLED_STEPS = 8 / MOST_VECTORS,
    PANEL_AHEAD = 3, /* the steps by which prefetches lead */
    /* A wide pass has the time to prefetch its panel, which may then stream from the second-level
     * cache. A narrow one needs it in the first. */
    STREAMS_PANEL = MOST_VECTORS == 4,
};

typedef struct {
    const float *panel;
    uintptr_t ahead;
} cursor;

TARRY__INLINE void add_segment(block_sums sums, const tarry__panel_block *block,
                               const tarry__segment *segment, cursor *at, int rows, int vectors) {
    const int64_t end = block->shift + segment->length;
#pragma GCC unroll UNROLLED_STEPS
    for (int64_t step = block->shift; step < end; step++) {
        tarry__vf32 right[MOST_VECTORS];
        __builtin_prefetch((const void *)at->ahead);
        EACH_VECTOR(i) {
            right[i] = tarry__load_f32(at->panel + i * LANES);
            if (STREAMS_PANEL && vectors > 1)
                __builtin_prefetch(at->panel + PANEL_AHEAD * block->panel_stride + i * LANES);
        }
        EACH_ROW(row, rows) {
            tarry__vf32 left = tarry__splat_f32(segment->a[row][step]);
            EACH_VECTOR(i) sums[row][i] = tarry__multiply_add_f32(left, right[i], sums[row][i]);
        }
        at->panel += block->panel_stride;
        at->ahead += (uintptr_t)block->ahead_stride * sizeof(float);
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
    cursor at = {block->panel + first, block->ahead};
    const tarry__segment *end = block->segments + block->segment_count;
    for (const tarry__segment *segment = block->segments; segment < end; segment++)
        add_segment(sums, block, segment, &at, rows, vectors);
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

void TARRY__ISA_NAME(tarry__multiply_block)(const tarry__panel_block *block) {
    prefetch_next_output(block, 0, block->columns);
    for (int64_t first = 0; first < block->columns; first += PASS_COLUMNS) {
        int64_t columns = tarry__smaller(PASS_COLUMNS, block->columns - first);
        passes[(columns - 1) / LANES][block->rows - 1](block, first);
    }
}
