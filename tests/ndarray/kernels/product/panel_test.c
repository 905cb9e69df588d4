/* The panel kernel of each instruction set against plain loops. Inputs are small whole numbers, so
 * sums are exact. Every matrix ends where its allocation does, for AddressSanitizer to watch. */
#include "ndarray/kernels/micro/product/panel.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/micro/kernels.h"
#include "tests/support/test.h"

typedef enum {
    BY_ROWS,
    BY_COLUMNS,
    PADDED_ROWS,
    PADDED_COLUMNS,
    FAR_ROWS,
    SCATTERED /* only for A */
} order;

static float *at(tarry__matrix matrix, int64_t row, int64_t column) {
    return (float *)matrix.data + row * matrix.row_stride + column * matrix.column_stride;
}

static int64_t extent(tarry__matrix matrix, int64_t rows, int64_t columns) {
    return (rows - 1) * matrix.row_stride + (columns - 1) * matrix.column_stride + 1;
}

/* The gaps hold NaN, which would spread from any stray read. */
static tarry__matrix make_matrix(int64_t rows, int64_t columns, order layout, unsigned seed) {
    const int64_t strides[][2] = {[BY_ROWS] = {columns, 1},
                                  [BY_COLUMNS] = {1, rows},
                                  [PADDED_ROWS] = {columns + 3, 1},
                                  [PADDED_COLUMNS] = {1, rows + 3},
                                  [FAR_ROWS] = {528, 1},
                                  [SCATTERED] = {2, 2 * rows + 1}};
    tarry__matrix matrix = {NULL, strides[layout][0], strides[layout][1]};
    size_t bytes = (size_t)extent(matrix, rows, columns) * sizeof(float);
    ASSERT_EQ(posix_memalign(&matrix.data, 64, bytes), 0);
    memset(matrix.data, 0xff, bytes);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++)
            *at(matrix, row, column) = (float)(rand_r(&seed) % 41 - 20);
    }
    return matrix;
}

/* Checks that `out`, which has PADDED_ROWS, is a b plus `start` if that is given. */
static void assert_product(const tarry__product *product, const tarry__matrix *start) {
    for (int64_t i = 0; i < extent(product->out, product->rows, product->columns); i++) {
        int64_t row = i / product->out.row_stride, column = i % product->out.row_stride;
        float expected = column >= product->columns ? NAN : start ? *at(*start, row, column) : 0;
        for (int64_t step = 0; column < product->columns && step < product->depth; step++)
            expected += *at(product->a, row, step) * *at(product->b, step, column);
        float found = *at(product->out, row, column);
        ASSERT_MSG(isnan(expected) ? isnan(found) : found == expected,
                   "(%jd, %jd) of %jd x %jd x %jd is %g, not %g", (intmax_t)row, (intmax_t)column,
                   (intmax_t)product->rows, (intmax_t)product->columns, (intmax_t)product->depth,
                   found, expected);
    }
}

static tarry__product make_product(int64_t rows, int64_t columns, int64_t depth, order a, order b) {
    return (tarry__product){make_matrix(rows, columns, PADDED_ROWS, 1),
                            make_matrix(rows, depth, a, 2),
                            make_matrix(depth, columns, b, 3),
                            rows,
                            columns,
                            depth,
                            TARRY_F32};
}

static void free_product(const tarry__product *product) {
    free(product->out.data);
    free(product->a.data);
    free(product->b.data);
}

static void check(int64_t rows, int64_t columns, int64_t depth, order a, order b) {
    tarry__product product = make_product(rows, columns, depth, a, b);
    ASSERT(tarry__kernels->multiply_panels(&product));
    assert_product(&product, NULL);
    free_product(&product);
}

TEST_LOOP(panels_match_the_reference_in_every_layout, 3) {
    const int64_t sizes[][3] = {{1, 1, 1},    {5, 1, 19},   {1, 70, 3},  {7, 33, 1},
                                {13, 64, 17}, {19, 131, 9}, {8, 80, 18}, {14, 17, 257},
                                {3, 16, 513}, {13, 10, 256}};
    tarry__isa_cap((tarry__isa)_i);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (order a = BY_ROWS; a <= SCATTERED; a++) {
            for (order b = BY_ROWS; b < SCATTERED; b++)
                check(sizes[i][0], sizes[i][1], sizes[i][2], a, b);
        }
    }
}

/* The segments take A's columns in order, and one of them is empty. */
static void check_block(int64_t rows, int64_t columns, bool accumulates) {
    const int64_t bounds[] = {0, 3, 3, 4, 9};
    tarry__product product = make_product(rows, columns, 9, PADDED_COLUMNS, BY_ROWS);
    free(product.b.data);
    product.b = make_matrix(9, (columns + 15) / 16 * 16, PADDED_ROWS, 3);
    tarry__matrix start = make_matrix(rows, columns, PADDED_ROWS, 1);
    tarry__segment segments[4] = {0};
    for (int i = 0; i < 4; i++) {
        segments[i].length = bounds[i + 1] - bounds[i];
        for (int64_t row = 0; row < rows; row++)
            segments[i].a[row] = at(product.a, row, bounds[i]);
    }
    tarry__panel_block block = {.segments = segments,
                                .segment_count = 4,
                                .a_stride = product.a.column_stride,
                                .panel = product.b.data,
                                .panel_stride = product.b.row_stride,
                                .out = product.out.data,
                                .out_stride = product.out.row_stride,
                                .rows = rows,
                                .columns = columns,
                                .accumulates = accumulates};
    tarry__kernels->multiply_block(&block);
    assert_product(&product, accumulates ? &start : NULL);
    free_product(&product);
    free(start.data);
}

TEST_LOOP(blocks_of_every_shape_sum_their_segments, 3) {
    tarry__isa_cap((tarry__isa)_i);
    for (int64_t rows = 1; rows <= TARRY__BLOCK_ROWS; rows++) {
        for (int64_t columns = 1; columns <= TARRY__PANEL_COLUMNS; columns++) {
            check_block(rows, columns, false);
            check_block(rows, columns, true);
        }
    }
}

/* Thirds make the sums round. */
static tarry__product rounded_product(order a, order b) {
    tarry__product product = make_product(13, 80, 300, a, b);
    for (int64_t i = 0; i < product.rows * product.depth; i++)
        *at(product.a, i / product.depth, i % product.depth) /= 3;
    ASSERT(tarry__kernels->multiply_panels(&product));
    return product;
}

TEST_LOOP(panel_bits_do_not_depend_on_the_layout, 3) {
    tarry__isa_cap((tarry__isa)_i);
    tarry__product first = rounded_product(BY_ROWS, BY_ROWS);
    size_t bytes = (size_t)extent(first.out, first.rows, first.columns) * sizeof(float);
    for (order layout = BY_COLUMNS; layout < SCATTERED; layout++) {
        tarry__product other = rounded_product(layout, layout);
        ASSERT(memcmp(first.out.data, other.out.data, bytes) == 0);
        free_product(&other);
    }
    free_product(&first);
}

static void *multiply_with_a_full_copy(void *unused) {
    check(13, 64, 256, BY_ROWS, BY_COLUMNS);
    return unused;
}

TEST(panels_fit_a_small_stack) {
    pthread_attr_t attributes;
    pthread_t thread;
    ASSERT_EQ(pthread_attr_init(&attributes), 0);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, (size_t)256 << 10), 0);
    ASSERT_EQ(pthread_create(&thread, &attributes, multiply_with_a_full_copy, NULL), 0);
    ASSERT_EQ(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
}
