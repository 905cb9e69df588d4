/* For vector sources only: a block's sums in registers, and their way out to memory. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_BLOCK_SUMS_H
#define TARRY_KERNELS_MICRO_PRODUCT_BLOCK_SUMS_H

#include <math.h>

#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/kernels/simd/vector.h"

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

/* Like clip, it keeps a NaN, and gives the bound on a tie. */
TARRY__INLINE tarry__vf32 clamp(tarry__vf32 a, tarry__vf32 low, tarry__vf32 high) {
    tarry__vf32 raised = larger(a, low);
#if defined(__AVX512F__)
    return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), raised, high);
#elif defined(__AVX2__)
    return _mm256_blendv_ps(a, _mm256_min_ps(raised, high), (__m256)is_number(a));
#else
    return tarry__select_f32(is_number(a), tarry__select_f32(raised < high, raised, high), a);
#endif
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

TARRY__INLINE void apply_epilogue(block_sums sums, pass part, const tarry__epilogue *epilogue) {
    const int64_t vectors = part.vectors;
    if (epilogue->bias)
        EACH_VECTOR(i) {
            tarry__vf32 bias =
                load_some(epilogue->bias + part.first + i * LANES, lanes_of(part, i));
            EACH_ROW(row, part.rows) sums[row][i] += bias;
        }
    if (epilogue->settles_nan)
        EACH_ROW(row, part.rows) {
            EACH_VECTOR(i) {
                sums[row][i] =
                    tarry__select_f32(is_number(sums[row][i]), sums[row][i], tarry__splat_f32(NAN));
            }
        }
    if (epilogue->scale)
        EACH_VECTOR(i) {
            int64_t column = part.first + i * LANES, lanes = lanes_of(part, i);
            tarry__vf32 center = load_some(epilogue->center + column, lanes);
            tarry__vf32 scale = load_some(epilogue->scale + column, lanes);
            tarry__vf32 shift = load_some(epilogue->shift + column, lanes);
            EACH_ROW(row, part.rows) sums[row][i] = (sums[row][i] - center) * scale + shift;
        }
    if (epilogue->residual)
        add_matrix(sums, part, epilogue->residual, epilogue->residual_stride);
    if (epilogue->clamps) {
        tarry__vf32 low = tarry__splat_f32(epilogue->low), high = tarry__splat_f32(epilogue->high);
        EACH_ROW(row, part.rows) {
            EACH_VECTOR(i) sums[row][i] = clamp(sums[row][i], low, high);
        }
    }
}

TARRY__INLINE void store_sums(block_sums sums, pass part, const tarry__panel_block *block) {
    float *out = block->out + part.first;
    const int64_t stride = block->out_stride, vectors = part.vectors;
    if (block->epilogue)
        apply_epilogue(sums, part, block->epilogue);
    EACH_ROW(row, part.rows) {
        if (row < part.used)
            EACH_VECTOR(i) {
                store_some(out + row * stride + i * LANES, sums[row][i], lanes_of(part, i));
            }
    }
}

#endif
