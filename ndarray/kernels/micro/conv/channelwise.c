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

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `i` */
#define EACH_TAP(i, count) _Pragma("GCC unroll 9") for (int i = 0; (i) < (count); (i)++)

/* One vector of channels on its way along a line. */
typedef struct {
    tarry__vf32 weights[3][3], seen[3];
    const float *lines[3];
    int64_t pitches[3], length, lanes;
} line_walk;

TARRY__INLINE void see_column(line_walk *walk, int64_t position) {
    if (__builtin_expect((uint64_t)position < (uint64_t)walk->length, 1))
        EACH_TAP(i, 3) {
            walk->seen[i] = load_some(walk->lines[i] + position * walk->pitches[i], walk->lanes);
        }
    else
        EACH_TAP(i, 3) walk->seen[i] = (tarry__vf32){0};
}

TARRY__INLINE tarry__vf32 add_column(const line_walk *walk, int column, tarry__vf32 sum) {
    EACH_TAP(i, 3) sum = tarry__multiply_add_f32(walk->seen[i], walk->weights[column][i], sum);
    return sum;
}

/* An activation of one vector of channels. What it leaves out has numbers that change no bit. */
typedef struct {
    tarry__vf32 mean, scale, shift, low, high;
} vector_activation;

TARRY__INLINE tarry__vf32 load_or(const float *numbers, int64_t first, int64_t lanes, float other) {
    return numbers ? load_some(numbers + first, lanes) : tarry__splat_f32(other);
}

TARRY__INLINE vector_activation load_activation(const tarry__layer_activation *steps, int64_t first,
                                                int64_t lanes) {
    return (vector_activation){load_or(steps->mean, first, lanes, 0),
                               load_or(steps->scale, first, lanes, 1),
                               load_or(steps->shift, first, lanes, -0.0F),
                               tarry__splat_f32(steps->clamps ? steps->low : -INFINITY),
                               tarry__splat_f32(steps->clamps ? steps->high : INFINITY)};
}

/* Gives the sum of its outputs before any clamp, which is NaN if one of them is. */
TARRY__INLINE tarry__vf32 walk_line(const tarry__channel_line *self, int64_t first, int64_t lanes,
                                    int step, bool activates) {
    static const tarry__vf32 padding;
    line_walk walk = {.length = self->length, .lanes = lanes};
    EACH_TAP(i, 9) {
        walk.weights[i / 3][i % 3] = tarry__load_f32(self->panel + i * self->panel_stride + first);
    }
    EACH_TAP(i, 3) {
        walk.lines[i] = self->lines[i] ? self->lines[i] + first : (const float *)&padding;
        walk.pitches[i] = self->lines[i] ? self->pitch : 0;
    }
    const tarry__vf32 bias = load_or(self->bias, first, lanes, 0);
    vector_activation by = {0};
    if (activates)
        by = load_activation(&self->activation->steps, first, lanes);
    const int64_t count = self->count, out_stride = self->out_stride;
    float *out = self->out + first;
    int64_t position = self->start;
    uintptr_t fetched = (uintptr_t)(first * count * step) * sizeof(float);
    tarry__vf32 probe = {0}, next = bias;
    see_column(&walk, position++);
    tarry__vf32 sum = add_column(&walk, 0, bias);
    if (step == 1) {
        see_column(&walk, position++);
        sum = add_column(&walk, 1, sum);
        next = add_column(&walk, 0, bias);
    }
    for (int64_t i = 0; i < count; i++, fetched += (size_t)step * sizeof sum) {
        EACH_TAP(line, step) __builtin_prefetch((const void *)(self->ahead[line] + fetched), 0, 2);
        if (step == 2) {
            see_column(&walk, position++);
            sum = add_column(&walk, 1, sum);
        }
        see_column(&walk, position++);
        sum = add_column(&walk, 2, sum);
        if (activates)
            sum = (sum - by.mean) * by.scale + by.shift;
        probe += sum;
        store_some(out + i * out_stride, activates ? smaller(larger(sum, by.low), by.high) : sum,
                   lanes);
        sum = step == 1 ? add_column(&walk, 1, next) : add_column(&walk, 0, bias);
        next = add_column(&walk, 0, bias);
    }
    return probe;
}

TARRY__INLINE tarry__vf32 walk_lines(const tarry__channel_line *self, int step, bool activates) {
    tarry__vf32 probe = {0};
    int64_t first = 0;
    for (; self->columns - first >= LANES; first += LANES)
        probe += walk_line(self, first, LANES, step, activates);
    return first < self->columns
               ? probe + walk_line(self, first, self->columns - first, step, activates)
               : probe;
}

void TARRY__ISA_NAME(tarry__slide_line)(const tarry__channel_line *self) {
    if (self->activation) {
        self->activation->has_met_nan |=
            has_nan(self->step == 1 ? walk_lines(self, 1, true) : walk_lines(self, 2, true));
        return;
    }
    if (!has_nan(self->step == 1 ? walk_lines(self, 1, false) : walk_lines(self, 2, false)))
        return;
    for (int64_t i = 0; i < self->count; i++) {
        float *out = self->out + i * self->out_stride;
        for (int64_t column = 0; column < self->columns; column++)
            out[column] = isnan(out[column]) ? NAN : out[column];
    }
}
