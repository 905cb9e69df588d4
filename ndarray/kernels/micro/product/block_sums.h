/* For vector sources only: a block's sums in registers, and their way out to memory. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_BLOCK_SUMS_H
#define TARRY_KERNELS_MICRO_PRODUCT_BLOCK_SUMS_H

#include <math.h>

#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/kernels/simd/lanes.h"

/* The sums, one row of the panel and one element of A must all fit in the registers. */
#ifdef __AVX512F__
#define MOST_VECTORS 4
#else
#define MOST_VECTORS 2
#endif

enum {
    LANES = TARRY__F32_LANES,
    PASS_COLUMNS = MOST_VECTORS * LANES,
};

/* `rows` and `vectors` are constants, so these loops unroll and the sums become registers. */
typedef tarry__vf32 block_sums[TARRY__BLOCK_ROWS][MOST_VECTORS];
#define EACH_ROW(row, rows) _Pragma("GCC unroll 6") for (int64_t row = 0; (row) < (rows); (row)++)
#define EACH_VECTOR(i) _Pragma("GCC unroll 4") for (int64_t i = 0; (i) < vectors; (i)++)

#ifdef __AVX512F__
TARRY__INLINE __mmask16 first_lanes(int64_t count) {
    return (__mmask16)((1U << (count < LANES ? count : LANES)) - 1);
}

/* A mask costs less than a test. */
#define IS_WHOLE(count) (__builtin_constant_p(count) && (count) >= LANES)
#else
#define IS_WHOLE(count) ((count) >= LANES)
#endif

/* These touch only the first `count` lanes' memory, where `count` is at least 1. */
TARRY__INLINE tarry__vf32 load_some(const float *from, int64_t count) {
    if (IS_WHOLE(count))
        return tarry__load_f32(from);
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(from, (__m256i)((tarry__vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int)count));
#else
    return (tarry__vf32){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0};
#endif
}

TARRY__INLINE void store_some(float *to, tarry__vf32 vector, int64_t count) {
    if (IS_WHOLE(count)) {
        tarry__store_f32(to, vector);
        return;
    }
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, first_lanes(count), vector);
#elif defined(__AVX2__)
    _mm256_maskstore_ps(to, (__m256i)((tarry__vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int)count), vector);
#else
    to[0] = vector[0];
    if (count > 1)
        to[1] = vector[1];
    if (count > 2)
        to[2] = vector[2];
#endif
}

/* The address is a number because the rows may run past the array. */
TARRY__INLINE void prefetch_rows(uintptr_t address, int64_t stride, int64_t columns) {
    for (int64_t column = 0; column < columns; column += TARRY__PANEL_MULTIPLE) {
        EACH_ROW(row, TARRY__BLOCK_ROWS) {
            __builtin_prefetch(
                (const void *)(address + (uintptr_t)(row * stride + column) * sizeof(float)));
        }
    }
}

/* A block with few terms would be done before its own output had arrived. */
TARRY__INLINE void prefetch_next_output(const tarry__panel_block *block, int64_t first,
                                        int64_t columns) {
    const int64_t offset = block->rows * block->out_stride + first;
    prefetch_rows((uintptr_t)block->out + (uintptr_t)offset * sizeof(float), block->out_stride,
                  columns);
    const tarry__block_activation *activation = block->activation;
    if (activation && activation->steps.residual)
        prefetch_rows((uintptr_t)activation->steps.residual +
                          (uintptr_t)(block->out - activation->out + offset) * sizeof(float),
                      block->out_stride, columns);
}

TARRY__INLINE tarry__vi32 is_number(tarry__vf32 a) {
    return a == a; /* NOLINT(misc-redundant-expression) */
}

/* These give `b` on a tie, and if either is NaN. */
TARRY__INLINE tarry__vf32 larger(tarry__vf32 a, tarry__vf32 b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    return tarry__select_f32(a > b, a, b);
#endif
}

TARRY__INLINE tarry__vf32 smaller(tarry__vf32 a, tarry__vf32 b) {
#if defined(__AVX512F__)
    return _mm512_min_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_min_ps(a, b);
#else
    return tarry__select_f32(a < b, a, b);
#endif
}

TARRY__INLINE bool has_nan(tarry__vf32 a) {
    return first_set_byte((bits)~is_number(a)) >= 0;
}

/* The part of a block that one pass computes: from the column `first`, `vectors` wide, of which the
 * last has `last` lanes or more. Of its `rows` rows, the output has only `used`. */
typedef struct {
    int64_t first, vectors, last, rows, used;
} pass;

TARRY__INLINE int64_t lanes_of(pass part, int64_t vector) {
    return vector < part.vectors - 1 ? LANES : part.last;
}

TARRY__INLINE void add_matrix(block_sums sums, pass part, const float *matrix, int64_t stride) {
    const int64_t vectors = part.vectors;
    EACH_ROW(row, part.rows) {
        if (row < part.used)
            EACH_VECTOR(i) {
                sums[row][i] +=
                    load_some(matrix + row * stride + part.first + i * LANES, lanes_of(part, i));
            }
    }
}

/* One addition of each sum costs less than settling it. */
TARRY__INLINE bool may_have_nan(block_sums sums, pass part) {
    const int64_t vectors = part.vectors;
    tarry__vf32 probes[MOST_VECTORS];
    EACH_VECTOR(i) {
        probes[i] = sums[0][i];
        EACH_ROW(row, part.rows - 1) probes[i] += sums[row + 1][i];
        if (i > 0)
            probes[0] += probes[i];
    }
    return has_nan(probes[0]);
}

TARRY__INLINE void settle_nans(block_sums sums, pass part) {
    const int64_t vectors = part.vectors;
    if (!may_have_nan(sums, part))
        return;
    EACH_ROW(row, part.rows) {
        EACH_VECTOR(i) {
            sums[row][i] =
                tarry__select_f32(is_number(sums[row][i]), sums[row][i], tarry__splat_f32(NAN));
        }
    }
}

/* `numbers` may be NULL. */
TARRY__INLINE void apply_by_column(block_sums sums, pass part, char sign, const float *numbers) {
    const int64_t vectors = part.vectors;
    if (numbers)
        EACH_VECTOR(i) {
            const tarry__vf32 b = load_some(numbers + part.first + i * LANES, lanes_of(part, i));
            EACH_ROW(row, part.rows) {
                const tarry__vf32 a = sums[row][i];
                sums[row][i] = sign == '+' ? a + b : sign == '-' ? a - b : a * b;
            }
        }
}

TARRY__INLINE void activate(block_sums sums, pass part, const tarry__panel_block *block) {
    const tarry__layer_activation *steps = &block->activation->steps;
    const int64_t vectors = part.vectors;
    apply_by_column(sums, part, '-', steps->mean);
    apply_by_column(sums, part, '*', steps->scale);
    apply_by_column(sums, part, '+', steps->shift);
    if (steps->residual)
        add_matrix(sums, part, steps->residual + (block->out - block->activation->out),
                   block->out_stride);
    if (may_have_nan(sums, part))
        block->activation->has_met_nan = true;
    if (!steps->clamps)
        return;
    const tarry__vf32 low = tarry__splat_f32(steps->low), high = tarry__splat_f32(steps->high);
    EACH_ROW(row, part.rows) {
        EACH_VECTOR(i) sums[row][i] = smaller(larger(sums[row][i], low), high);
    }
}

TARRY__INLINE void store_sums(block_sums sums, pass part, const tarry__panel_block *block) {
    float *out = block->out + part.first;
    const int64_t stride = block->out_stride, vectors = part.vectors;
    apply_by_column(sums, part, '+', block->bias);
    if (block->activation)
        activate(sums, part, block);
    else if (block->settles_nan)
        settle_nans(sums, part);
    EACH_ROW(row, part.rows) {
        if (row < part.used)
            EACH_VECTOR(i) {
                store_some(out + row * stride + i * LANES, sums[row][i], lanes_of(part, i));
            }
    }
}

#endif
