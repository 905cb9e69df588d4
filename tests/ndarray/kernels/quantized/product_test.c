/* Quantised weights on each instruction set, which _i picks. What their bytes mean is compared with
 * the gguf package in Python. */
#include "ndarray/kernels/quantized/product.h"

#include <math.h>
#include <stdlib.h>

#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/quantized/convert.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

enum {
    ISAS = TARRY__ISA_COUNT
};

static uint64_t seed = 11;

#define MATRIX(data, rows, columns)                                                                \
    (&(tarry__view){data, (int64_t[]){rows, columns}, (int64_t[]){columns, 1}, 2, TARRY_F32})

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    ASSERT(memory);
    return memory;
}

/* Any bytes whose weights are of a moderate size. They are expanded by the baseline set. */
static tarry__groups random_groups(tarry_scheme scheme, int64_t size, int64_t count,
                                   float *weights) {
    const int64_t bytes = tarry__schemes[scheme].group_size ? tarry__schemes[scheme].group_bytes
                                                            : tarry__group_bytes(scheme, size);
    uint8_t *data = allocate(count * bytes, 1);
    for (int64_t done = 0, fair = 0; done < count; done += fair == size) {
        for (int64_t i = 0; i < bytes; i++)
            data[done * bytes + i] = (uint8_t)(element_random(&seed) >> 8);
        if (!tarry__schemes[scheme].group_size)
            data[done * bytes + 1] = 0x3c | (data[done * bytes + 1] & 0x83);
        tarry__table_for_baseline.quantized->expand(
            weights + done * size, &(tarry__groups){data + done * bytes, scheme, size, bytes}, 0,
            size);
        for (fair = 0; fair < size && fabsf(weights[done * size + fair]) < 1e6F;)
            fair++;
    }
    return (tarry__groups){data, scheme, size, bytes};
}

/* Each 16 are integers up to 127 times a power of two, and so are rounded to themselves. */
static void fill_exactly(float *x, int64_t count, bool is_extreme) {
    for (int64_t i = 0; i < count; i++) {
        const int value =
            i % 16 == 5 || is_extreme ? -127 : (int)(element_random(&seed) % 255) - 127;
        x[i] = ldexpf((float)value, (int)(i / 32 % 5) - 8);
    }
}

static void check_product(tarry_scheme scheme, int64_t size, int64_t rows, int64_t columns,
                          int64_t groups) {
    const int64_t depth = size * groups;
    float *weights = allocate(columns * depth, 4), *expanded = allocate(columns * depth, 4);
    float *x = allocate(rows * depth, 4), *out = allocate(rows * columns, 4);
    const tarry__groups packed = random_groups(scheme, size, columns * groups, weights);
    tarry__dequantize(NULL, MATRIX(expanded, columns, depth), &packed);
    ASSERT(memcmp(expanded, weights, (size_t)(columns * depth) * 4) == 0);
    fill_exactly(x, rows * depth, false);
    fill_exactly(x, depth, rows > 1);
    const tarry__team team = {split_in_reverse, &(int){0}, .workers = 3};
    ASSERT(tarry__multiply_quantized(&team, MATRIX(out, rows, columns), MATRIX(x, rows, depth),
                                     &packed, NULL, (tarry__epilogue){0}));
    for (int64_t at = 0; at < rows * columns; at++) {
        double sum = 0, magnitude = 0;
        for (int64_t i = 0; i < depth; i++) {
            const double term =
                (double)x[at / columns * depth + i] * weights[at % columns * depth + i];
            sum += term;
            magnitude += fabs(term);
        }
        if (!(fabs(out[at] - sum) <= 1e-5 * magnitude))
            FAIL("%s, %d rows, element %d: %g, not %g", tarry_scheme_name(scheme), (int)rows,
                 (int)at, out[at], sum);
    }
    free((void *)packed.data);
    free(weights);
    free(expanded);
    free(x);
    free(out);
}

TEST_LOOP(a_product_is_that_of_the_expanded_weights_where_x_needs_no_rounding, ISAS) {
    tarry__isa_cap(_i);
    for (tarry_scheme scheme = 0; tarry_scheme_name(scheme); scheme++) {
        const int64_t own = tarry__schemes[scheme].group_size;
        for (int64_t size = own ? own : 32; size <= (own ? own : 96); size += 32) {
            check_product(scheme, size, 1, 7, 1);
            check_product(scheme, size, 3, 5, 1280 / size | 1);
            check_product(scheme, size, 7, 35, 1280 / size | 1);
        }
    }
    check_product(TARRY_SCHEME_Q4_0, 32, 401, 70, 2);
    check_product(TARRY_SCHEME_INT8, 64, 1, 2101, 2);
}

TEST_LOOP(sums_of_the_largest_values_do_not_saturate, ISAS) {
    tarry__isa_cap(_i);
    for (int round = 0; round < 16; round++) {
        const tarry_scheme scheme = round & 1 ? TARRY_SCHEME_INT4 : TARRY_SCHEME_INT8;
        const float weight = round & 1 ? (round & 2 ? 7 : -8) : (round & 2 ? 127 : -128);
        uint8_t group[34] = {0x80, 0x3f};
        memset(group + 2, round & 1 ? 0x11 * (int)(weight + 8) : (int)weight, 32);
        float x[4 * 32], out[4];
        for (int i = 0; i < 4 * 32; i++)
            x[i] = round & 4 ? 127 : -127;
        const int64_t rows = round & 8 ? 4 : 1;
        ASSERT(tarry__multiply_quantized(
            NULL, MATRIX(out, rows, 1), MATRIX(x, rows, 32),
            &(tarry__groups){group, scheme, 32, tarry__group_bytes(scheme, 32)}, NULL,
            (tarry__epilogue){0}));
        ASSERT_NEAR(out[rows - 1], 32 * weight * x[0], 0);
    }
}

TEST_LOOP(rounding_weights_gives_the_same_bytes_everywhere, ISAS) {
    float weights[20 * 64];
    for (int i = 0; i < 20 * 64; i++)
        weights[i] = ldexpf((float)(element_random(&seed) % 2001) - 1000, i / 64 * 14 - 160);
    for (tarry_scheme scheme = TARRY_SCHEME_INT8; scheme <= TARRY_SCHEME_INT4; scheme++) {
        uint8_t groups[2][20 * 66] = {0};
        for (int turn = 0; turn < 2; turn++) {
            tarry__isa_cap(turn * _i);
            ASSERT_EQ(tarry__quantize(NULL, groups[turn], scheme, 64, MATRIX(weights, 20, 64)),
                      TARRY__QUANTIZED);
        }
        ASSERT(memcmp(groups[0], groups[1], sizeof *groups) == 0);
    }
}
