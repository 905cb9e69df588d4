/* A vector source: the running sums of scan_loops.h. Every lane has 64 bits, whatever the dtype. */
#include "ndarray/kernels/micro/reduce/scan_loops.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/simd/lanes.h"
#include "ndarray/kernels/simd/real.h"

#define LANES TARRY__F64_LANES
#define ROWS_AT_ONCE 8 /* the processor prefetches only along a few */

typedef tarry__vf64 lanes;
typedef float narrow __attribute__((vector_size(TARRY__VECTOR_BYTES / 2)));

typedef struct {
    lanes value, excess;
} running;

TARRY__INLINE lanes load_lanes(const char *from, int64_t count, tarry_dtype dtype) {
    if (dtype != TARRY_F32)
        return (lanes)(count >= LANES ? load_bits(from) : load_first_bytes(from, count * 8));
    narrow floats;
    if (count >= LANES) {
        memcpy(&floats, from, sizeof floats);
    } else {
        bits few = load_first_bytes(from, count * 4);
        memcpy(&floats, &few, sizeof floats);
    }
#if defined(__AVX512F__)
    return _mm512_cvtps_pd(floats);
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(floats);
#else
    return __builtin_convertvector(floats, lanes);
#endif
}

TARRY__INLINE void store_lanes(char *to, lanes sums, int64_t count, tarry_dtype dtype) {
    if (dtype != TARRY_F32) {
        if (count >= LANES)
            memcpy(to, &sums, sizeof sums);
        else
            store_first_bytes(to, (bits)sums, count * 8);
        return;
    }
    narrow floats = __builtin_convertvector(sums, narrow);
    if (count >= LANES) {
        memcpy(to, &floats, sizeof floats);
        return;
    }
#if defined(__AVX512F__)
    _mm256_mask_storeu_ps(to, (__mmask8)((1U << count) - 1), floats);
#else
    for (int64_t lane = 0; lane < LANES - 1; lane++) {
        if (lane < count)
            ((float *)to)[lane] = floats[lane];
    }
#endif
}

TARRY__INLINE running resume_totals(const tarry__scan_totals *totals, int64_t line, bool continues,
                                    tarry_dtype dtype) {
    if (!continues)
        return (running){tarry__splat_f64(dtype == TARRY_U64 ? 0 : -0.0), {0}};
    return (running){tarry__load_f64(totals->values + line),
                     dtype == TARRY_F64 ? tarry__load_f64(totals->excesses + line) : (lanes){0}};
}

TARRY__INLINE void suspend_totals(tarry__scan_totals *totals, int64_t line, running total,
                                  tarry_dtype dtype) {
    tarry__store_f64(totals->values + line, total.value);
    if (dtype == TARRY_F64)
        tarry__store_f64(totals->excesses + line, total.excess);
}

/* `peak` keeps the greatest size of a sum of float64. */
TARRY__INLINE lanes advance(running *total, lanes term, lanes *peak, tarry_dtype dtype) {
    if (dtype == TARRY_U64)
        return total->value = (lanes)((bits)total->value + (bits)term);
    const lanes before = total->value, after = total->value += term, taken = after - before;
    if (dtype == TARRY_F32)
        return after;
    total->excess += ((after - taken) - before) + (taken - term);
    *peak = tarry__at_least_f64(*peak, tarry__magnitude_f64(after - total->excess));
    return after - total->excess;
}

/* Once it is NaN, an excess stays so. */
TARRY__INLINE tarry__vi64 is_unsound(running total, lanes peak, tarry_dtype dtype) {
    if (dtype != TARRY_F64)
        return (tarry__vi64){0};
    return tarry__is_nan_f64(total.excess) | (peak == INFINITY);
}

/* Each round rotates the bits of an element's index by one, until row and column have swapped. */
TARRY__INLINE void transpose_lanes(lanes *square) {
#pragma GCC unroll 3
    for (int round = 1; round < LANES; round *= 2) {
        lanes next[LANES];
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++)
            next[i] = tarry__alternate_f64(square[2 * i % LANES], square[2 * i % LANES + 1],
                                           2 * i / LANES);
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++)
            square[i] = next[i];
    }
}

/* Spare lanes repeat the last row. */
TARRY__INLINE void scan_square(char *to, const char *from, const int64_t *offsets, int64_t count,
                               running *total, lanes *peak, tarry_dtype dtype, bool stores) {
    lanes square[LANES];
#pragma GCC unroll 8
    for (int row = 0; row < LANES; row++)
        square[row] = load_lanes(from + offsets[row], count, dtype);
    transpose_lanes(square);
#pragma GCC unroll 8
    for (int column = 0; column < LANES; column++) {
        if (column < count)
            square[column] = advance(total, square[column], peak, dtype);
    }
    if (!stores)
        return;
    transpose_lanes(square);
#pragma GCC unroll 8
    for (int row = 0; row < LANES; row++)
        store_lanes(to + offsets[row], square[row], count, dtype);
}

TARRY__INLINE bool scan_rows(tarry__scan_stretch stretch, tarry_dtype dtype, bool stores) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype);
    tarry__vi64 unsound = {0};
    for (int64_t line = 0; line < stretch.lines; line += LANES) {
        int64_t offsets[LANES], at = 0;
#pragma GCC unroll 8
        for (int row = 0; row < LANES; row++)
            offsets[row] = tarry__smaller(line + row, stretch.lines - 1) * stretch.stride * size;
        running total =
            resume_totals(stretch.totals, stretch.first_total + line, stretch.continues, dtype);
        lanes peak = {0};
        char *to = stores ? stretch.to : (char *)stretch.from;
        const char *from = stretch.from;
        for (; at + LANES <= stretch.length; at += LANES)
            scan_square(to + at * size, from + at * size, offsets, LANES, &total, &peak, dtype,
                        stores);
        if (at < stretch.length)
            scan_square(to + at * size, from + at * size, offsets, (stretch.length - at) % LANES,
                        &total, &peak, dtype, stores);
        suspend_totals(stretch.totals, stretch.first_total + line, total, dtype);
        unsound |= is_unsound(total, peak, dtype);
    }
    return !tarry__any_lane(unsound);
}

TARRY__INLINE bool scan_columns(tarry__scan_stretch stretch, tarry_dtype dtype) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype);
    const int64_t height = stretch.lines <= LANES ? stretch.length : ROWS_AT_ONCE;
    tarry__vi64 unsound = {0};
    for (int64_t top = 0; top < stretch.length; top += height) {
        const int64_t bottom = tarry__smaller(top + height, stretch.length);
        for (int64_t line = 0; line < stretch.lines; line += LANES) {
            running total = resume_totals(stretch.totals, stretch.first_total + line,
                                          stretch.continues || top > 0, dtype);
            lanes peak = {0};
            for (int64_t row = top; row < bottom; row++) {
                int64_t offset = (row * stretch.stride + line) * size, count = stretch.lines - line;
                lanes term = load_lanes((const char *)stretch.from + offset, count, dtype);
                store_lanes((char *)stretch.to + offset, advance(&total, term, &peak, dtype), count,
                            dtype);
            }
            suspend_totals(stretch.totals, stretch.first_total + line, total, dtype);
            unsound |= is_unsound(total, peak, dtype);
        }
    }
    return !tarry__any_lane(unsound);
}

#define LOOP(name, scan, ...)                                                                      \
    static bool name(const tarry__scan_stretch *stretch) {                                         \
        return scan(*stretch, __VA_ARGS__);                                                        \
    }

LOOP(rows_f32, scan_rows, TARRY_F32, true)
LOOP(row_totals_f32, scan_rows, TARRY_F32, false)
LOOP(rows_f64, scan_rows, TARRY_F64, true)
LOOP(row_totals_f64, scan_rows, TARRY_F64, false)
LOOP(rows_u64, scan_rows, TARRY_U64, true)
LOOP(row_totals_u64, scan_rows, TARRY_U64, false)
LOOP(columns_f32, scan_columns, TARRY_F32)
LOOP(columns_f64, scan_columns, TARRY_F64)
LOOP(columns_u64, scan_columns, TARRY_U64)

const tarry__scan_loops TARRY__ISA_NAME(tarry__scans)[TARRY__DTYPE_COUNT] = {
    [TARRY_F32] = {rows_f32, columns_f32, row_totals_f32},
    [TARRY_F64] = {rows_f64, columns_f64, row_totals_f64},
    [TARRY_U64] = {rows_u64, columns_u64, row_totals_u64},
};
