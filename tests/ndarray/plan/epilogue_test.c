/* Products and layers that keep their own tiles, the maps after them, and their layouts. */
#include <math.h>
#include <string.h>

#include "ndarray/core/array.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/plan/stalled.h"

enum {
    ROWS = 20,
    SIDE = 256,
    CHANNELS = 16
};

static tarry_array *filled(const int64_t *shape, size_t ndim, double value) {
    tarry_array *array = OP(full, shape, ndim, value, TARRY_F32);
    ASSERT_OK(tarry_array_wait_to_read(array, TARRY_FOREVER));
    return array;
}

/* Gives up the last result for the next. */
static tarry_array *then(tarry_array *former, tarry_array *next) {
    DROP(former);
    return next;
}

FUSION_TEST(a_product_of_few_rows_computes_in_the_result_of_its_epilogue) {
    tarry_array *x = filled(DIMS(ROWS, SIDE), 1), *w = filled(DIMS(SIDE, SIDE), -0.25);
    tarry_array *bias = ramp(SIDE);
    stall();
    tarry_array *y = OP(matmul, x, w);
    y = then(y, OP(add, y, bias));
    y = then(y, OP(relu, y));
    ASSERT_EQ(resume(), 1);
    ASSERT_FUSED("matmul + add + relu");
    ASSERT_EACH(y, i % SIDE > 64 ? i % SIDE - 64 : 0);
}

FUSION_TEST(two_results_of_an_epilogue_both_see_the_product) {
    tarry_array *x = filled(DIMS(ROWS, SIDE), 1), *w = filled(DIMS(SIDE, SIDE), -0.25);
    stall();
    tarry_array *y = OP(matmul, x, w), *size = OP(abs, y), *square = then(y, OP(multiply, y, size));
    ASSERT_EQ(resume(), 2);
    ASSERT_FUSED("matmul + abs + multiply");
    ASSERT_EACH(size, 64);
    ASSERT_EACH(square, -4096);
}

FUSION_TEST(a_map_that_writes_a_factor_waits_for_the_whole_product) {
    tarry_array *x = filled(DIMS(ROWS, 4 * SIDE), 1), *w = filled(DIMS(4 * SIDE, 4 * SIDE), 0.5);
    stall();
    tarry_array *y = OP(matmul, x, w);
    OP(add_into, x, x, y);
    DROP(y);
    resume();
    ASSERT_FUSED("matmul + add");
    ASSERT_EACH(x, 1 + 2 * SIDE);
}

static tarry_array *convolve(tarry_array *x, tarry_array *weight) {
    return OP(conv, x, weight, NULL, NO_DIMS, NO_DIMS, NO_DIMS, 1);
}

/* A task that waits behind the last layer keeps the chunk between the two from going. */
static void check_layout(tarry_array *(*look_at)(tarry_array *), bool is_free) {
    tarry_array *x = OP(reshape, ramp(CHANNELS * SIDE * 4), DIMS(1, CHANNELS, 4, SIDE), TARRY_NONE);
    tarry_array *weight = OP(reshape, OP(eye, CHANNELS, TARRY_NONE, 0, TARRY_F32),
                             DIMS(CHANNELS, CHANNELS, 1, 1), TARRY_NONE);
    tarry_array *late = OP(copy, weight);
    stall();
    test_gate second;
    PUSH_DEFERRED_GATE(&second, engine, .deps = {WRITES(tarry_array_var(late))});
    tarry_array *y = convolve(x, weight);
    y = then(y, OP(negative, y));
    const tarry__chunk *between = y->chunk;
    tarry_array *seen = look_at(y), *last = then(y, convolve(y, late));
    test_gate_open(&gate);
    ASSERT_OK(tarry_array_wait_to_read(seen, TARRY_FOREVER));
    ASSERT_EQ(between->is_channels_last, is_free && tarry__kernels->has_fma);
    test_gate_open(&second);
    ASSERT_EACH(last, -i);
    ASSERT_EACH(seen, -i);
    ASSERT_OK(tarry_trace_stop(engine));
}

static tarry_array *by_a_pool(tarry_array *y) {
    return OP(max_pool, y, DIMS(1), NO_DIMS, NO_DIMS, NO_DIMS, false);
}

static tarry_array *by_a_join(tarry_array *y) {
    return OP(slice, OP(concat, (tarry_array *[]){y, y}, 2, 1), 1, CHANNELS, TARRY_NONE, 1);
}

static tarry_array *by_a_resize(tarry_array *y) {
    return EVERY(OP(resize, y, DIMS(2 * SIDE), NO_DIMS, 0, false, false), 2);
}

static tarry_array *by_a_view(tarry_array *y) {
    tarry_array *flat = OP(reshape, y, DIMS(-1), TARRY_NONE);
    return then(flat, OP(copy, flat));
}

static tarry_array *by_a_clone(tarry_array *y) {
    return OP(clone, y);
}

static tarry_array *by_a_handle(tarry_array *y) {
    return OP(reshape, y, DIMS(-1), TARRY_NONE);
}

FUSION_TEST(an_image_lies_channels_last_only_if_nothing_else_can_see_it) {
    check_layout(by_a_pool, true);
    check_layout(by_a_join, true);
    check_layout(by_a_resize, true);
    check_layout(by_a_view, false);
    check_layout(by_a_clone, false);
    check_layout(by_a_handle, false);
}

typedef struct {
    int64_t taps, groups, stride;
    bool has_residual;
    float first; /* the first element of the image */
} layer_case;

enum {
    FILTERS = 19,
    WIDTH = 31
};

/* Small integers, so that results tie with the bounds, and zeros have both signs. */
static tarry_array *wave(const int64_t *shape, size_t ndim, float first) {
    tarry_array *array = filled(shape, ndim, 0);
    const size_t count = (size_t)tarry_array_size(array);
    float *values = malloc(count * sizeof *values);
    ASSERT(values);
    for (size_t i = 0; i < count; i++)
        values[i] = i > 0 ? -(float)((int)(i * i % 7) - 2) : first;
    ASSERT_OK(tarry_array_write(array, values, count * sizeof *values));
    ASSERT_OK(tarry_array_wait_to_read(array, TARRY_FOREVER));
    free(values);
    return array;
}

static tarry_array *step(bool fuses, tarry_array *former, tarry_array *next) {
    if (!fuses)
        ASSERT_OK(tarry_array_wait_to_read(next, TARRY_FOREVER));
    return fuses && former ? then(former, next) : next;
}

static tarry_array *run_layer(layer_case layer, bool fuses) {
    tarry_array *x = wave(DIMS(2, FILTERS, WIDTH, WIDTH), layer.first);
    tarry_array *mixer = wave(DIMS(FILTERS, FILTERS, 1, 1), 1);
    tarry_array *weight = wave(DIMS(FILTERS, FILTERS / layer.groups, layer.taps, layer.taps), 1);
    tarry_array *numbers = wave(DIMS(FILTERS, 1, 1), 2);
    tarry_array *low = filled(NO_DIMS, 0), *high = filled(NO_DIMS, 60);
    if (fuses)
        stall();
    tarry_array *image = step(fuses, NULL, convolve(x, mixer));
    tarry_array *y = step(fuses, NULL,
                          OP(conv, image, weight, NULL, DIMS(layer.stride), DIMS(layer.taps / 2),
                             NO_DIMS, layer.groups));
    y = step(fuses, y, OP(subtract, y, numbers));
    y = step(fuses, y, OP(multiply, y, numbers));
    y = step(fuses, y, OP(add, numbers, y));
    if (layer.has_residual)
        y = step(fuses, y, OP(add, y, image));
    DROP(image);
    y = step(fuses, y, OP(clip, y, low, high));
    y = then(y, by_a_pool(y));
    if (fuses)
        resume();
    return y;
}

FUSION_TEST(an_activation_in_registers_has_the_bits_of_separate_ops) {
    static const layer_case layers[] = {{1, 1, 1, true, 1},
                                        {3, 1, 2, false, NAN},
                                        {3, 1, 1, true, 1e38F},
                                        {3, FILTERS, 1, false, 1},
                                        {3, FILTERS, 2, false, -NAN},
                                        {3, FILTERS, 1, true, 1},
                                        {3, FILTERS, 1, false, 1e38F},
                                        {5, FILTERS, 1, true, INFINITY}};
    for (size_t i = 0; i < sizeof layers / sizeof *layers; i++) {
        tarry_array *fused = run_layer(layers[i], true);
        double *found = to_numbers(scope, fused);
        double *expected = to_numbers(scope, run_layer(layers[i], false));
        ASSERT_EQ(memcmp(found, expected, (size_t)tarry_array_size(fused) * sizeof *found), 0);
        free(found);
        free(expected);
    }
}
