/* Softmax against a plain loop in long double. _i picks the instruction set. */
#include "ndarray/kernels/reduce/softmax.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

enum {
    ISAS = TARRY__ISA_COUNT
};

static int splits;
static const tarry__team reversed = {split_in_reverse, &splits, .workers = 2};

/* Sixteenths, whose differences are exact, about a center that would overflow a plain exp. */
static double logit(int64_t index) {
    uint32_t hash = (uint32_t)index * 2654435761U >> 16;
    return hash % 7 == 3 ? -INFINITY : 1000 + (double)(hash % 256) / 16;
}

static void check_line(const double *x, const double *y, int64_t length, int64_t stride,
                       bool logarithm, double epsilon) {
    double peak = -INFINITY;
    for (int64_t at = 0; at < length; at++)
        peak = fmax(peak, x[at * stride]);
    long double total = 0;
    for (int64_t at = 0; at < length; at++)
        total += exp(x[at * stride] - peak);
    double log_total = log((double)total);
    for (int64_t at = 0; at < length; at++) {
        double shifted = x[at * stride] - peak;
        double expected = logarithm ? shifted - log_total : exp(shifted) / (double)total;
        ASSERT_NEAR(y[at * stride], expected, 6 * epsilon * (fabs(expected) + logarithm));
    }
}

/* The axis is the middle one of three. */
static void check_shape(const int64_t *shape, tarry_dtype dtype, bool logarithm) {
    int64_t count = tarry__shape_size(shape, 3);
    size_t bytes = (size_t)count * tarry__dtype_size(dtype);
    double *x = calloc(2 * (size_t)count, sizeof *x);
    void *input = malloc(bytes);
    void *output = malloc(bytes);
    ASSERT(x && input && output);
    for (int64_t at = 0; at < count; at++)
        x[at] = logit(at);
    tarry__cast_run(input, dtype, 1, x, TARRY_F64, 1, count);
    tarry__view view = {input, shape, (int64_t[]){shape[1] * shape[2], shape[2], 1}, 3, dtype};

    ASSERT(tarry__softmax(NULL, output, &view, 1, logarithm));
    ASSERT(tarry__softmax(&reversed, input, &view, 1, logarithm));
    ASSERT_EQ(memcmp(input, output, bytes), 0);
    tarry__cast_run(x + count, TARRY_F64, 1, output, dtype, 1, count);
    for (int64_t line = 0; line < shape[0] * shape[2]; line++) {
        const double *first = x + line / shape[2] * view.strides[0] + line % shape[2];
        check_line(first, first + count, shape[1], shape[2], logarithm,
                   dtype == TARRY_F32 ? FLT_EPSILON : DBL_EPSILON);
    }
    free(output);
    free(input);
    free(x);
}

TEST_LOOP(softmax_matches_a_plain_loop_in_place_or_not_whatever_the_team, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t shapes[][3] = {{1, 1, 1},    {9, 1, 5},     {4001, 10, 1},  {700, 2, 1},
                                        {7, 16, 1},   {5, 131, 1},   {9, 5003, 1},   {200, 7, 3},
                                        {3, 130, 17}, {2, 37, 1031}, {1, 270001, 1}, {1, 90001, 3}};
    for (size_t at = 0; at < sizeof shapes / sizeof *shapes; at++)
        for (int round = 0; round < 4; round++)
            check_shape(shapes[at], round / 2 ? TARRY_F64 : TARRY_F32, round % 2);
    ASSERT(splits > 0);
}

TEST_LOOP(a_line_with_no_finite_peak_is_nan_and_spoils_no_other, ISAS) {
    tarry__isa_cap(_i);
    float x[5][2] = {
        {NAN, 0}, {1, INFINITY}, {-INFINITY, -INFINITY}, {-FLT_MAX, FLT_MAX}, {0, -INFINITY}};
    tarry__view view = {x, (int64_t[]){5, 2}, (int64_t[]){2, 1}, 2, TARRY_F32};
    static const float expected[2][10] = {
        {NAN, NAN, NAN, NAN, NAN, NAN, 0, 1, 1, 0},
        {NAN, NAN, NAN, NAN, NAN, NAN, -INFINITY, 0, 0, -INFINITY}};
    for (int logarithm = 0; logarithm < 2; logarithm++) {
        float y[10];
        ASSERT(tarry__softmax(NULL, y, &view, 1, logarithm));
        for (int at = 0; at < 10; at++)
            ASSERT_NEAR(y[at], expected[logarithm][at], 0);
    }
}

/* The softmax of (0, x) ends in 1 / (1 + exp(-x)), all the way through the subnormals. */
TEST_LOOP(softmax_is_accurate_down_to_zero, ISAS) {
    tarry__isa_cap(_i);
    enum {
        COUNT = 100000
    };
    static float x[2][COUNT], y[2][COUNT];
    for (int at = 0; at < COUNT; at++)
        x[1][at] = -110.0F * (float)at / COUNT;
    tarry__view view = {x, (int64_t[]){2, COUNT}, (int64_t[]){COUNT, 1}, 2, TARRY_F32};
    ASSERT(tarry__softmax(NULL, y, &view, 0, false));
    for (int at = 0; at < COUNT; at++) {
        double expected = 1 / (1 + exp(-(double)x[1][at]));
        ASSERT_NEAR(y[1][at], expected, 2 * FLT_EPSILON * expected + FLT_TRUE_MIN);
    }
}
