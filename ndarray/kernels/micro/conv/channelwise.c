/* A vector source: the block kernel of channelwise.h. */
#include "ndarray/kernels/micro/conv/channelwise.h"

#include <math.h>

#include "ndarray/kernels/micro/product/block_sums.h"

TARRY__INLINE tarry__vf32 combine(tarry__slide_kind kind, tarry__vf32 total, tarry__vf32 values,
                                  tarry__vf32 weights) {
    if (kind == TARRY__SLIDE_WEIGH)
        return tarry__multiply_add_f32(values, weights, total);
    if (kind != TARRY__SLIDE_MAX)
        return total + values;
    return tarry__select_f32(is_number(values), larger(values, total), values);
}

/* Makes the averages that are not finite again, since their sums may only have overflowed. */
__attribute__((noinline, cold)) static tarry__vf32 average_again(const tarry__channel_block *self,
                                                                 int64_t row, int64_t first,
                                                                 int64_t lanes,
                                                                 tarry__vf32 averages) {
    tarry__vf32 shrunk = {0};
    for (int64_t tap = 0; tap < self->block.segment_count; tap++)
        shrunk += load_some(self->block.segments[tap].a[row] + self->block.shift + first, lanes) *
                  TARRY__SLIDE_SHRINK;
    return tarry__select_f32(averages * 0 == 0, averages,
                             shrunk / self->divisors[row] / TARRY__SLIDE_SHRINK);
}

TARRY__INLINE void average(block_sums sums, const tarry__channel_block *self, int64_t first,
                           int vectors, int64_t last) {
    tarry__vf32 probe = {0};
    EACH_ROW(row, TARRY__BLOCK_ROWS) {
        EACH_VECTOR(i) {
            probe += sums[row][i] * 0;
            sums[row][i] /= self->divisors[row];
        }
    }
    if (first_set_byte((bits)(probe != 0)) >= 0)
        EACH_ROW(row, TARRY__BLOCK_ROWS) {
            EACH_VECTOR(i) {
                sums[row][i] = average_again(self, row, first + i * LANES, last, sums[row][i]);
            }
        }
}

/* Only a pass of one vector can end in part of one. */
TARRY__INLINE void run_pass(const tarry__channel_block *self, tarry__slide_kind kind, int64_t first,
                            int vectors, int64_t last) {
    const tarry__panel_block *block = &self->block;
    block_sums sums;
    prefetch_next_output(block, first, (int64_t)vectors * LANES);
    EACH_VECTOR(i) {
        tarry__vf32 start = tarry__splat_f32(kind == TARRY__SLIDE_MAX ? -INFINITY : 0);
        if (kind == TARRY__SLIDE_WEIGH && self->bias)
            start = load_some(self->bias + first + i * LANES, last);
        EACH_ROW(row, TARRY__BLOCK_ROWS) sums[row][i] = start;
    }
    for (int64_t tap = 0; tap < block->segment_count; tap++) {
        tarry__vf32 weights[MOST_VECTORS] = {0};
        if (kind == TARRY__SLIDE_WEIGH)
            EACH_VECTOR(i) {
                weights[i] =
                    tarry__load_f32(block->panel + tap * block->panel_stride + first + i * LANES);
            }
        EACH_ROW(row, TARRY__BLOCK_ROWS) {
            const float *from = block->segments[tap].a[row] + block->shift + first;
            EACH_VECTOR(i) {
                sums[row][i] =
                    combine(kind, sums[row][i], load_some(from + i * LANES, last), weights[i]);
            }
        }
    }
    if (kind == TARRY__SLIDE_MEAN)
        average(sums, self, first, vectors, last);
    store_sums(sums, (pass){first, vectors, last, TARRY__BLOCK_ROWS, block->rows}, block);
}

TARRY__INLINE void run_passes(const tarry__channel_block *self, tarry__slide_kind kind) {
    const int64_t columns = self->block.columns;
    int64_t first = 0;
    for (; columns - first >= PASS_COLUMNS; first += PASS_COLUMNS)
        run_pass(self, kind, first, MOST_VECTORS, LANES);
    if (MOST_VECTORS > 2 && columns - first >= 2 * LANES) {
        run_pass(self, kind, first, 2, LANES);
        first += 2 * LANES;
    }
    for (; first < columns; first += LANES)
        run_pass(self, kind, first, 1, columns - first);
}

void TARRY__ISA_NAME(tarry__slide_block)(const tarry__channel_block *self) {
    if (self->kind == TARRY__SLIDE_WEIGH)
        run_passes(self, TARRY__SLIDE_WEIGH);
    else if (self->kind == TARRY__SLIDE_MAX)
        run_passes(self, TARRY__SLIDE_MAX);
    else
        run_passes(self, TARRY__SLIDE_MEAN);
}
