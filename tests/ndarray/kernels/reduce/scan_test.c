/* Running sums against totals that are kept one at a time. _i picks the instruction set. */
#include "ndarray/kernels/reduce/scan.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

static int splits;
static const tarry__team reversed = {split_in_reverse, &splits, .workers = 2};

/* A wild sample has infinities, NaN and sums that overflow, and may return. */
static char *sample(tarry_dtype dtype, int64_t count, bool is_wild) {
    char *data = elements_sample(dtype, count, (uint64_t)count);
    uint64_t seed = 1;
    for (int64_t i = 0; i < count && dtype != TARRY_U64 && !is_wild; i++) {
        const double number = (double)(int64_t)element_random(&seed) * 0x1p-60;
        tarry__store_float(data + i * (int64_t)tarry__dtype_size(dtype), dtype,
                           i % 5 == 0 ? -0.0 : number);
    }
    return data;
}

static void check_line(const char *x, const char *y, tarry_dtype dtype, int64_t first,
                       int64_t length, int64_t stride) {
    double total[TARRY__TOTAL_MOST_DOUBLES];
    tarry__sum_start(total, dtype, -0.0);
    uint64_t integer = 0;
    for (int64_t at = first; at < first + length * stride; at += stride) {
        const long double term = element_get(x, dtype, at), actual = element_get(y, dtype, at);
        long double expected = 0;
        if (dtype == TARRY_U64)
            expected = integer += (uint64_t)term;
        else if (dtype == TARRY_F32)
            expected = (float)tarry__sum_add(total, dtype, (double)term);
        else
            expected = tarry__sum_add(total, dtype, (double)term);
        ASSERT_MSG(element_same(actual, expected), "%s: element %jd is %Lg, not %Lg",
                   tarry_dtype_name(dtype), (intmax_t)at, actual, expected);
    }
}

/* The axis is the middle one of three. */
static void check_shape(const int64_t *shape, tarry_dtype dtype, bool is_wild, bool in_place) {
    const int64_t count = tarry__shape_size(shape, 3), slab = shape[1] * shape[2];
    char *x = sample(dtype, count, is_wild), *y = sample(dtype, count, is_wild || !in_place);
    const tarry__view view = {in_place ? y : x, shape, (int64_t[]){slab, shape[2], 1}, 3, dtype};
    tarry__scan(&reversed, y, &view, 1, false);
    for (int64_t line = 0; line < shape[0] * shape[2]; line++)
        check_line(x, y, dtype, line / shape[2] * slab + line % shape[2], shape[1], shape[2]);
    free(y);
    free(x);
}

TEST_LOOP(running_sums_have_the_bits_of_a_plain_loop, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    static const int64_t shapes[][3] = {{1, 1, 1},    {1031, 3, 1}, {19, 8, 1},   {9, 21, 1},
                                        {5, 4099, 1}, {1, 99, 1},   {1, 4099, 3}, {7, 9, 4},
                                        {2, 19, 21},  {1, 3, 1031}};
    static const tarry_dtype dtypes[] = {TARRY_F32, TARRY_F64, TARRY_U64};
    for (size_t at = 0; at < sizeof shapes / sizeof *shapes; at++)
        for (int round = 0; round < 9; round++)
            check_shape(shapes[at], dtypes[round / 3], round % 3 == 1, round % 3 == 2);
}

/* A long line is summed in another order, so these terms make every sum exact in its total. In
 * float64 that needs the excess, and two of the terms overflow on the way. */
TEST_LOOP(long_running_sums_lose_nothing_between_segments, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    static const int64_t shapes[][2] = {{1, 280001}, {5, 528 * 63}};
    static const tarry_dtype dtypes[] = {TARRY_F32, TARRY_F64, TARRY_U64, TARRY_F64};
    for (int round = 0; round < 8; round++) {
        const int64_t *shape = shapes[round / 4], count = shape[0] * shape[1];
        const tarry_dtype dtype = dtypes[round % 4];
        char *x = sample(dtype, count, true), *y = sample(dtype, count, true);
        uint64_t seed = 3;
        for (int64_t i = 0; i < count && dtype != TARRY_U64; i++)
            tarry__store_float(x + i * (int64_t)tarry__dtype_size(dtype), dtype,
                               (double)(element_random(&seed) >> (dtype == TARRY_F32 ? 40 : 11)));
        for (int i = 0; i < 4 && round % 4 == 3; i++)
            ((double *)x)[9000 + i] = i < 2 ? DBL_MAX : -DBL_MAX;
        tarry__scan(&reversed, y, &(tarry__view){x, shape, (int64_t[]){shape[1], 1}, 2, dtype}, 1,
                    false);
        for (int64_t line = 0; line < shape[0]; line++)
            check_line(x, y, dtype, line * shape[1], shape[1], 1);
        free(y);
        free(x);
    }
}

TEST_LOOP(the_nan_of_a_running_sum_does_not_depend_on_the_workers, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    enum {
        ROWS = 4,
        LENGTH = 20000
    };
    static const uint32_t signalling = 0x7f800001, negative = 0xffc00002;
    static uint32_t x[ROWS][LENGTH], alone[ROWS][LENGTH], shared[ROWS][LENGTH];
    for (int row = 0; row < ROWS; row++) {
        x[row][0] = signalling;
        x[row][100 + row] = negative;
    }
    const tarry__view view = {x, (int64_t[]){ROWS, LENGTH}, (int64_t[]){LENGTH, 1}, 2, TARRY_F32};
    tarry__scan(NULL, alone, &view, 1, false);
    tarry__scan(&reversed, shared, &view, 1, false);
    ASSERT(memcmp(alone, shared, sizeof alone) == 0);
}
