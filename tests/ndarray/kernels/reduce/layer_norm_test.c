/* Layer normalisation against a plain loop in long double. _i picks the instruction set. */
#include "ndarray/kernels/reduce/layer_norm.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/support/test.h"

enum {
    ISAS = TARRY__ISA_COUNT,
    ROWS = 3
};

static void *sample(tarry_dtype dtype, int64_t count, double mean, uint64_t *seed) {
    size_t size = tarry__dtype_size(dtype);
    char *elements = malloc((size_t)count * size);
    ASSERT(elements);
    for (int64_t i = 0; i < count; i++) {
        double value = mean + (double)(element_random(seed) % 2001) / 1000 - 1;
        tarry__cast_run(elements + (size_t)i * size, dtype, 1, &value, TARRY_F64, 1, 1);
    }
    return elements;
}

static void check_row(const tarry__norm_rows *rows, tarry_dtype dtype, int64_t first) {
    long double origin = element_get(rows->from, dtype, first), mean = 0, variance = 0;
    origin = rows->keeps_mean ? 0 : origin;
    for (int64_t i = 0; !rows->keeps_mean && i < rows->length; i++)
        mean += (element_get(rows->from, dtype, first + i) - origin) / rows->length;
    for (int64_t i = 0; i < rows->length; i++) {
        long double deviation = element_get(rows->from, dtype, first + i) - origin - mean;
        variance += deviation * deviation / rows->length;
    }
    for (int64_t i = 0; i < rows->length; i++) {
        long double value = (element_get(rows->from, dtype, first + i) - origin - mean) /
                            sqrtl(variance + rows->epsilon);
        value *= rows->weight ? element_get(rows->weight, dtype, i) : 1;
        value += rows->bias ? element_get(rows->bias, dtype, i) : 0;
        ASSERT_NEAR((double)element_get(rows->to, dtype, first + i), (double)value,
                    8 * (dtype == TARRY_F32 ? FLT_EPSILON : DBL_EPSILON));
    }
}

TEST_LOOP(layer_norm_is_accurate_whatever_the_mean, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t lengths[] = {1, 2, 7, 16, 33, 63, 768, 1025, 5003};
    uint64_t seed = 5;
    for (size_t at = 0; at < sizeof lengths / sizeof *lengths; at++)
        for (int round = 0; round < 24; round++) {
            tarry_dtype dtype = round & 1 ? TARRY_F64 : TARRY_F32;
            int64_t length = lengths[at];
            void *x = sample(dtype, ROWS * length, round & 2 ? 1e6 : 0, &seed);
            void *weight = round & 4 ? sample(dtype, length, 0, &seed) : NULL;
            void *bias = round & 8 ? sample(dtype, length, 0, &seed) : NULL;
            tarry__norm_rows rows = {
                sample(dtype, ROWS * length, 0, &seed), x, weight, bias, length, 1e-5, round & 16};
            tarry__layer_norm(NULL, dtype, &rows, ROWS);
            for (int row = 0; row < ROWS; row++)
                check_row(&rows, dtype, row * length);
            free(rows.to);
            free(bias);
            free(weight);
            free(x);
        }
}

TEST_LOOP(a_row_that_is_not_finite_is_nan_and_spoils_no_other, ISAS) {
    tarry__isa_cap(_i);
    float x[] = {1, NAN, 3, 5, INFINITY, 0, FLT_MAX, FLT_MAX, 0, -INFINITY};
    static const float expected[] = {NAN, NAN, -0.5F, 0.5F, NAN, NAN, 0, 0, NAN, NAN};
    tarry__layer_norm(NULL, TARRY_F32, &(tarry__norm_rows){x, x, .length = 2, .epsilon = 3}, 5);
    for (int i = 0; i < 10; i++)
        ASSERT_NEAR(x[i], expected[i], 0);
}
