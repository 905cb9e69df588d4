/* The panel kernel of each instruction set against plain loops. Inputs are small whole numbers, so
 * sums are exact. Every matrix ends where its allocation does, for AddressSanitizer to watch. */
#include "ndarray/kernels/micro/product/panel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/micro/kernels.h"
#include "tests/support/test.h"

typedef enum {
    BY_ROWS,
    PADDED_ROWS
} order;

typedef struct {
    void *data;
    int64_t row_stride, column_stride;
} grid;

typedef struct {
    grid out, a, b;
    int64_t rows, columns, depth;
} operands;

static float *at(grid matrix, int64_t row, int64_t column) {
    return (float *)matrix.data + row * matrix.row_stride + column * matrix.column_stride;
}

static int64_t extent(grid matrix, int64_t rows, int64_t columns) {
    return (rows - 1) * matrix.row_stride + (columns - 1) * matrix.column_stride + 1;
}

/* The gaps hold NaN, which would spread from any stray read. */
static grid make_matrix(int64_t rows, int64_t columns, order layout, unsigned seed) {
    const int64_t strides[][2] = {[BY_ROWS] = {columns, 1}, [PADDED_ROWS] = {columns + 3, 1}};
    grid matrix = {NULL, strides[layout][0], strides[layout][1]};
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
static void assert_product(const operands *product, const grid *start) {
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

static operands make_product(int64_t rows, int64_t columns, int64_t depth, order a, order b) {
    return (operands){make_matrix(rows, columns, PADDED_ROWS, 1),
                      make_matrix(rows, depth, a, 2),
                      make_matrix(depth, columns, b, 3),
                      rows,
                      columns,
                      depth};
}

static void free_product(const operands *product) {
    free(product->out.data);
    free(product->a.data);
    free(product->b.data);
}

/* The segments take A's columns in order, and one of them is empty. */
static void check_block(int64_t rows, int64_t columns, bool accumulates) {
    const int64_t bounds[] = {0, 3, 3, 4, 9};
    operands product = make_product(rows, columns, 9, PADDED_ROWS, BY_ROWS);
    free(product.b.data);
    product.b = make_matrix(9, (columns + 15) / 16 * 16, PADDED_ROWS, 3);
    grid start = make_matrix(rows, columns, PADDED_ROWS, 1);
    tarry__segment segments[4] = {0};
    for (int i = 0; i < 4; i++) {
        segments[i].length = bounds[i + 1] - bounds[i];
        for (int64_t row = 0; row < rows; row++)
            segments[i].a[row] = at(product.a, row, bounds[i]);
    }
    tarry__panel_block block = {.segments = segments,
                                .segment_count = 4,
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

TEST_LOOP(blocks_of_every_shape_sum_their_segments, TARRY__ISA_COUNT) {
    tarry__isa_cap((tarry__isa)_i);
    for (int64_t rows = 1; rows <= TARRY__BLOCK_ROWS; rows++) {
        for (int64_t columns = 1; columns <= TARRY__PANEL_COLUMNS; columns++) {
            check_block(rows, columns, false);
            check_block(rows, columns, true);
        }
    }
}
