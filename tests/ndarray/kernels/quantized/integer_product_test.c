/* Products of 8-bit integers and of affine weights on each instruction set, which _i picks. */
#include "ndarray/kernels/quantized/integer_product.h"

#include <math.h>
#include <stdlib.h>

#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/quantized/affine_product.h"
#include "ndarray/kernels/quantized/convert.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

static uint64_t seed = 5;

#define MATRIX(data, rows, columns)                                                                \
    (&(tarry__view){data, (int64_t[]){rows, columns}, (int64_t[]){columns, 1}, 2, TARRY_F32})

/* Bytes from `low` to `high`, or with `are_ends` only those two. */
static char *draw(int64_t count, int low, int high, bool are_ends) {
    char *bytes = malloc((size_t)count);
    ASSERT(bytes);
    for (int64_t i = 0; i < count; i++) {
        const int number = (int)(element_random(&seed) >> 8 & 0xffff);
        bytes[i] = (char)(are_ends ? (number & 1 ? low : high) : low + number % (high - low + 1));
    }
    return bytes;
}

static int element(tarry__byte_matrix matrix, int64_t row, int64_t column) {
    const int byte = (uint8_t)matrix.data[row * matrix.row_stride + column * matrix.column_stride];
    return matrix.dtype == TARRY_I8 && byte > INT8_MAX ? byte - 256 : byte;
}

static const void *keep(void *context, const tarry__packer *packer) {
    void **copy = context;
    *copy = aligned_alloc(64, packer->size);
    ASSERT(*copy);
    packer->pack(packer->data, *copy);
    return *copy;
}

/* The bits of `variant` give the two dtypes, whether `b` is transposed and whether it is kept. */
static void check_integers(int64_t rows, int64_t columns, int64_t depth, const char *a,
                           const char *b, int variant) {
    const tarry_dtype left = variant & 1 ? TARRY_I8 : TARRY_U8,
                      right = variant & 2 ? TARRY_U8 : TARRY_I8;
    char *a_zeros = draw(rows, 0, 255, false), *b_zeros = draw(columns, 0, 255, false);
    if (variant % 5 == 0)
        *b_zeros = (char)(right == TARRY_U8 ? 128 : 0);
    const tarry__integer_product product = {
        malloc((size_t)(rows * columns) * sizeof(int32_t)),
        columns,
        {a, depth, 1, left},
        {b, variant & 4 ? 1 : columns, variant & 4 ? depth : 1, right},
        {a_zeros, variant % 3 != 0, 0, left},
        {b_zeros, 0, variant % 5 != 0, variant == 7 ? left : right},
        rows,
        columns,
        depth,
        NULL};
    void *copy = NULL;
    const tarry__team team = {split_in_reverse, &(int){0}, .workers = 3};
    ASSERT(product.out && tarry__multiply_integers(
                              &team, &product, variant & 8 ? &(tarry__keeper){keep, &copy} : NULL,
                              (tarry__epilogue){0}));
    for (int64_t at = 0; at < rows * columns; at++) {
        const int64_t row = at / columns, column = at % columns;
        int64_t sum = 0;
        for (int64_t i = 0; i < depth; i++)
            sum += (int64_t)(element(product.a, row, i) - element(product.a_zeros, row, 0)) *
                   (element(product.b, i, column) - element(product.b_zeros, 0, column));
        ASSERT_EQ(product.out[at], sum);
    }
    free(copy);
    free(product.out);
    free(a_zeros);
    free(b_zeros);
}

TEST_LOOP(integer_products_are_exact_for_any_dtypes_layouts_and_sizes_of_weights,
          TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    for (int variant = 0; variant < 16; variant++) {
        const int64_t rows = variant == 9 ? 53 : variant + 1, columns = 33 + variant,
                      depth = 125 + variant;
        const int middle = variant & 2 ? 128 : 0, reach = variant % 5 ? 24 : 127;
        char *a = draw(rows * depth, 0, 255, false),
             *b = draw(depth * columns, middle - reach, middle + reach, false);
        check_integers(rows, columns, depth, a, b, variant);
        free(a);
        free(b);
    }
}

/* The first two steps meet the limits of a pair or of a run, and the rest leave room for runs. */
TEST_LOOP(integer_sums_neither_saturate_nor_wrap_in_16_bits, TARRY__ISA_COUNT) {
    static const int ends[][2] = {{-64, 64},   {-63, 64}, {-65, 65},
                                  {-128, 127}, {-128, 0}, {-32, 32}};
    tarry__isa_cap(_i);
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++) {
        enum {
            ROWS = 40,
            COLUMNS = 32,
            DEPTH = 64
        };
        char *a = draw(ROWS * DEPTH, 0, 255, true),
             *b = draw(DEPTH * COLUMNS, ends[i][0], ends[i][1], true);
        memset(a, 0, DEPTH);
        memset(a + DEPTH, 255, DEPTH);
        memset(b + 16 * COLUMNS, 0, (DEPTH - 16) * COLUMNS);
        for (int term = 0; term < 16; term++) {
            b[term * COLUMNS] = (char)ends[i][0];
            b[term * COLUMNS + 1] = (char)ends[i][1];
        }
        check_integers(ROWS, COLUMNS, DEPTH, a, b, 0);
        free(a);
        free(b);
    }
}

TEST_LOOP(a_range_is_spread_over_all_bytes, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    float x[511], scale;
    uint8_t values[511], zero;
    for (int i = 0; i < 511; i++)
        x[i] = (float)(i - 100);
    tarry__quantize_by_range(NULL, values, &scale, &zero, MATRIX(x, 1, 511));
    ASSERT(scale == 2 && zero == 50);
    for (int i = 0; i < 511; i++)
        ASSERT_EQ(values[i], i / 2 + (i % 4 == 3));
}

static void check_affine(tarry__affine weights, int64_t rows, bool rounds) {
    const int64_t depth = weights.blocks * weights.block_size, columns = weights.lines;
    float *x = malloc((size_t)(rows * depth) * sizeof *x),
          *out = malloc((size_t)(rows * columns) * sizeof *out);
    ASSERT(x && out);
    for (int64_t i = 0; i < rows * depth; i++) /* these round to themselves */
        x[i] = i % 4 == 1 ? 127 : (float)(element_random(&seed) % 255) - 127;
    const tarry__team team = {split_in_reverse, &(int){0}, .workers = 3};
    ASSERT(tarry__multiply_affine(&team, MATRIX(out, rows, columns), MATRIX(x, rows, depth),
                                  &weights, rounds, (tarry__epilogue){0}));
    for (int64_t at = 0; at < rows * columns; at++) {
        double sum = 0, magnitude = 0;
        for (int64_t i = 0; i < depth; i++) {
            const int64_t index = at % columns * depth + i, bit = index * weights.bits,
                          block = index / weights.block_size;
            const int value = weights.values[bit / 8] >> bit % 8 & ((1 << weights.bits) - 1);
            const double zero =
                weights.zeros ? weights.zeros[block] : ldexp(0.5, (int)weights.bits);
            const double term =
                (value - zero) * weights.scales[block] * x[at / columns * depth + i];
            sum += term;
            magnitude += fabs(term);
        }
        ASSERT_NEAR(out[at], sum, 1e-5 * magnitude);
    }
    free(x);
    free(out);
}

TEST_LOOP(an_affine_product_is_that_of_the_expanded_weights, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    for (int variant = 0; variant < 18; variant++) {
        const int64_t bits = 2 << variant % 3, size = (int64_t[]){16, 32, 256}[variant / 3 % 3];
        const int64_t blocks = 1100 / size | 1, lines = 7, count = lines * blocks;
        char *values = draw(count * size * bits / 8, 0, 255, false);
        float *scales = malloc((size_t)count * sizeof *scales),
              *zeros = malloc((size_t)count * sizeof *zeros);
        ASSERT(scales && zeros);
        for (int64_t i = 0; i < count; i++) {
            scales[i] = (float)(i % 7) - 2.5F;
            zeros[i] = (float)(i % 5) * 0.75F;
        }
        const tarry__affine weights = {
            (uint8_t *)values, scales, variant < 9 ? zeros : NULL, lines, blocks, size, bits};
        for (int way = 0; way < 4; way++)
            check_affine(weights, way & 1 ? 2 : 5, way & 2);
        free(values);
        free(scales);
        free(zeros);
    }
}
