/* The transposes of convolution and pooling, and the gradient of the weights, against plain loops.
 * _i picks the instruction set. */
#include <string.h>

#include "ndarray/kernels/conv/conv.h"
#include "ndarray/kernels/conv/unpool.h"
#include "ndarray/kernels/conv/weight_gradient.h"
#include "tests/ndarray/kernels/conv/windows.h"

/* Compares a result's elements with its numbers, and frees both. */
static void assert_agrees(operand result, tarry_dtype dtype, int64_t count, double tolerance) {
    for (int64_t i = 0; i < count; i++) {
        const double actual = (double)element_get(result.elements, dtype, i);
        if (actual != result.numbers[i])
            ASSERT_NEAR(actual, result.numbers[i], tolerance);
    }
    drop(result);
}

/* Its elements are stale, and its numbers zeros. */
static operand blank(tarry_dtype dtype, int64_t count) {
    operand made = sample(dtype, count, false);
    memset(made.numbers, 0, (size_t)count * sizeof(double));
    return made;
}

/* Adds each term of the convolution to both gradients. */
static void add_terms(const tarry__filtering *conv, const double *x, const double *weights,
                      const double *seed, double *x_gradient, double *weight_gradient) {
    const int64_t inputs = tarry__window_inputs(&conv->window),
                  taps = tarry__window_taps(&conv->window);
    const int64_t outputs = tarry__window_outputs(&conv->window);
    const int64_t channels = conv->channels / conv->groups, filters = conv->filters / conv->groups;
    for (int64_t term = 0; term < outputs * taps; term++) {
        const int64_t position = term / taps, tap = term % taps;
        const int64_t at = locate(&conv->window, position, tap);
        for (int64_t plane = 0; at >= 0 && plane < conv->batch * conv->filters; plane++) {
            int64_t input = plane / filters * channels * inputs + at;
            int64_t weight = plane % conv->filters * channels * taps + tap;
            for (int64_t i = 0; i < channels; i++, input += inputs, weight += taps) {
                x_gradient[input] += seed[plane * outputs + position] * weights[weight];
                weight_gradient[weight] += seed[plane * outputs + position] * x[input];
            }
        }
    }
}

static void check_conv(tarry__filtering conv) {
    const tarry_dtype dtype = conv.dtype;
    const int64_t plane = tarry__window_inputs(&conv.window),
                  inputs = conv.batch * conv.channels * plane;
    const int64_t count =
        conv.filters * conv.channels / conv.groups * tarry__window_taps(&conv.window);
    operand x = sample(dtype, inputs, false), weights = sample(dtype, count, false);
    operand seed =
        sample(dtype, conv.batch * conv.filters * tarry__window_outputs(&conv.window), false);
    operand bias = sample(dtype, conv.channels, false);
    operand x_gradient = blank(dtype, inputs), weight_gradient = blank(dtype, count);
    const bool has_bias = between(0, 1);
    for (int64_t i = 0; has_bias && i < inputs; i++)
        x_gradient.numbers[i] = bias.numbers[i / plane % conv.channels];
    add_terms(&conv, x.numbers, weights.numbers, seed.numbers, x_gradient.numbers,
              weight_gradient.numbers);

    ASSERT(tarry__conv(
        &reversed,
        &(tarry__filtering){conv.window, dtype, conv.batch, conv.filters, conv.channels,
                            conv.groups, x_gradient.elements, seed.elements, weights.elements,
                            has_bias ? bias.elements : NULL, .is_transposed = true}));
    assert_agrees(x_gradient, dtype, inputs, 0);
    conv.to = weight_gradient.elements;
    conv.from = x.elements;
    conv.weights = seed.elements;
    ASSERT(tarry__weight_gradient(&reversed, &conv));
    assert_agrees(weight_gradient, dtype, count, 0);
    drop(x), drop(weights), drop(seed), drop(bias);
}

TEST_LOOP(gradients_of_convolution_match_a_plain_loop, ISAS) {
    tarry__isa_cap(_i);
    for (int round = 0; round < 60; round++) {
        const int64_t groups = between(1, 3);
        tarry__window window = random_window();
        for (int i = 0; round % 4 == 0 && i < TARRY__WINDOW_AXES; i++)
            window.axes[i].stride = 1;
        check_conv((tarry__filtering){.window = window,
                                      .dtype = round % 3 ? TARRY_F32 : TARRY_F64,
                                      .batch = between(1, 3),
                                      .channels = groups * (between(0, 1) ? 1 : between(2, 11)),
                                      .filters = groups * (between(0, 1) ? 1 : between(2, 19)),
                                      .groups = groups});
    }
}

TEST_LOOP(gradients_of_convolution_are_whole_across_their_cuts, ISAS) {
    tarry__isa_cap(_i);
    const tarry__window_axis same = {20, 20, 3, 1, 1, 1, 1}, point = {9, 9, 1, 1, 1, 0, 0};
    const tarry__window_axis halving = {7, 4, 3, 2, 1, 1, 1}, line = {54001, 54001, 2, 1, 1, 1, 0};
    const tarry__window_axis banded = {14001, 14001, 2, 1, 1, 1, 0};
    const tarry__window_axis whole = {5, 1, 5, 1, 1, 0, 0}, broad = {30, 6, 21, 2, 1, 1, 1};
    const tarry__window_axis tall = {202, 67, 5, 3, 1, 2, 0};
    const tarry__window_axis long_filter = {45001, 2, 45000, 1, 1, 0, 0};
    const tarry__window_axis vast = {2, 3, 2, INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    const tarry__filtering jobs[] = {
        {{{unit, same, same}}, .batch = 4, .channels = 10, .filters = 20, .groups = 1},
        {{{unit, point, point}}, .batch = 1, .channels = 330, .filters = 170, .groups = 1},
        {{{unit, halving, halving}}, .batch = 14, .channels = 37, .filters = 20, .groups = 1},
        {{{unit, tall, halving}}, .batch = 1, .channels = 28, .filters = 42, .groups = 2},
        {{{unit, unit, line}}, .batch = 1, .channels = 1, .filters = 5, .groups = 1},
        {{{unit, unit, long_filter}}, .batch = 1, .channels = 2, .filters = 1, .groups = 1},
        {{{unit, whole, whole}}, .batch = 35, .channels = 26, .filters = 6, .groups = 2},
        {{{unit, broad, broad}}, .batch = 2, .channels = 3, .filters = 2, .groups = 1},
        {{{unit, unit, banded}}, .batch = 1, .channels = 2, .filters = 2, .groups = 2},
        {{{unit, tall, halving}}, .batch = 3, .channels = 7, .filters = 7, .groups = 7},
        {{{vast, vast, vast}}, .batch = 2, .channels = 9, .filters = 5, .groups = 1},
        {{{vast, vast, vast}}, .batch = 2, .channels = 9, .filters = 9, .groups = 9}};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        tarry__filtering job = jobs[i];
        job.dtype = (i + (size_t)_i) % 3 ? TARRY_F32 : TARRY_F64;
        check_conv(job);
    }
}

/* Where in its plane the window has its first maximum or NaN, or -1. */
static int64_t winner_of(const tarry__window *window, const double *plane, int64_t position) {
    int64_t winner = -1;
    for (int64_t tap = 0; tap < tarry__window_taps(window); tap++) {
        const int64_t at = locate(window, position, tap);
        if (at >= 0 && (winner < 0 || (!isnan(plane[winner]) && !(plane[at] <= plane[winner]))))
            winner = at;
    }
    return winner;
}

static tarry__filtering random_pool(int round) {
    const int64_t channels = between(1, round % 4 ? 5 : 20);
    return (tarry__filtering){random_window(), round % 3 ? TARRY_F32 : TARRY_F64,
                              between(1, 2),   channels,
                              channels,        .groups = channels};
}

static void check_maxima(tarry__filtering pool) {
    const int64_t inputs = tarry__window_inputs(&pool.window), planes = pool.batch * pool.channels;
    const int64_t outputs = tarry__window_outputs(&pool.window),
                  results = planes * tarry__filtering_plane(&pool);
    operand x = sample(pool.dtype, planes * inputs, true), result = blank(pool.dtype, results);
    operand values = sample(pool.dtype, planes * (pool.is_transposed ? outputs : inputs), true);
    for (int64_t i = 0; i < planes * outputs; i++) {
        const int64_t start = i / outputs * inputs;
        const int64_t winner = winner_of(&pool.window, x.numbers + start, i % outputs);
        if (winner >= 0 && pool.is_transposed)
            result.numbers[start + winner] += values.numbers[i];
        else if (winner >= 0)
            result.numbers[i] = values.numbers[start + winner];
    }
    pool.to = result.elements;
    pool.from = x.elements;
    pool.weights = values.elements;
    ASSERT(tarry__unpool(&reversed, &pool, TARRY__SLIDE_MAX));
    assert_agrees(result, pool.dtype, results, 0);
    drop(x), drop(values);
}

TEST_LOOP(values_go_to_and_from_the_first_maximum_of_each_window, ISAS) {
    tarry__isa_cap(_i);
    for (int round = 0; round < 100; round++) {
        tarry__filtering pool = random_pool(round);
        pool.is_transposed = between(0, 2);
        check_maxima(pool);
    }
}

TEST_LOOP(values_go_to_the_first_maximum_of_each_square, ISAS) {
    tarry__isa_cap(_i);
    for (int64_t half = 1; half < 20; half++) {
        const tarry__window_axis down = {6, 3, 2, 2, 1, 0, 0},
                                 across = {2 * half, half, 2, 2, 1, 0, 0};
        const int64_t planes = half == 19 ? 150 : 5;
        for (tarry_dtype dtype = TARRY_F32; dtype <= TARRY_F64; dtype++)
            check_maxima((tarry__filtering){
                {{unit, down, across}}, dtype, 1, planes, planes, planes, .is_transposed = true});
    }
}

TEST_LOOP(values_go_to_the_first_maximum_of_each_whole_plane, ISAS) {
    tarry__isa_cap(_i);
    for (int64_t width = 4; width < 25; width++) {
        const tarry__window_axis down = {3, 1, 3, 3, 1, 0, 0},
                                 across = {width, 1, width, 1, 1, 0, 0};
        const int64_t planes = width == 24 ? 500 : 9;
        for (tarry_dtype dtype = TARRY_F32; dtype <= TARRY_F64; dtype++)
            check_maxima((tarry__filtering){
                {{unit, down, across}}, dtype, 1, planes, planes, planes, .is_transposed = true});
    }
}

static void check_means(tarry__filtering pool, tarry__slide_kind kind) {
    const int64_t inputs = tarry__window_inputs(&pool.window), planes = pool.batch * pool.channels;
    const int64_t outputs = tarry__window_outputs(&pool.window),
                  taps = tarry__window_taps(&pool.window);
    operand means = sample(pool.dtype, planes * outputs, true),
            result = blank(pool.dtype, planes * inputs);
    for (int64_t position = 0; position < outputs; position++) {
        double count = 0;
        for (int64_t tap = 0; tap < taps; tap++)
            count +=
                locate(&pool.window, position, tap) >= (kind == TARRY__SLIDE_PADDED_MEAN ? -1 : 0);
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t at = locate(&pool.window, position, tap);
            for (int64_t plane = 0; at >= 0 && plane < planes; plane++)
                result.numbers[plane * inputs + at] +=
                    means.numbers[plane * outputs + position] / count;
        }
    }
    pool.to = result.elements;
    pool.from = means.elements;
    pool.is_transposed = true;
    ASSERT(tarry__unpool(&reversed, &pool, kind));
    assert_agrees(result, pool.dtype, planes * inputs, pool.dtype == TARRY_F32 ? 1e-5 : 1e-13);
    drop(means);
}

TEST_LOOP(means_are_shared_among_the_elements_of_their_windows, ISAS) {
    tarry__isa_cap(_i);
    for (int round = 0; round < 100; round++)
        check_means(random_pool(round), round % 2 ? TARRY__SLIDE_MEAN : TARRY__SLIDE_PADDED_MEAN);
}

/* The last two are too large for the buffer of a bundle. */
TEST_LOOP(gradients_of_pooling_are_whole_across_their_bands, ISAS) {
    tarry__isa_cap(_i);
    const tarry__window_axis halving = {61, 31, 3, 2, 1, 1, 1}, sparse = {1003, 143, 2, 7, 2, 0, 0};
    const tarry__window_axis small = {3, 3, 2, 1, 2, 1, 1}, wide = {6000, 300, 3, 20, 1, 1, 0};
    const tarry__window_axis vast = {2, 3, 2, INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    const tarry__window windows[] = {{{unit, halving, halving}},
                                     {{unit, unit, sparse}},
                                     {{halving, small, small}},
                                     {{unit, small, wide}},
                                     {{unit, vast, vast}}};
    for (size_t i = 0; i < sizeof windows / sizeof *windows; i++) {
        const int64_t planes = i < 3 ? 17 : 2;
        const tarry__filtering pool = {windows[i],
                                       (i + (size_t)_i) % 2 ? TARRY_F32 : TARRY_F64,
                                       1,
                                       planes,
                                       planes,
                                       planes,
                                       .is_transposed = true};
        check_maxima(pool);
        check_means(pool, i % 2 ? TARRY__SLIDE_MEAN : TARRY__SLIDE_PADDED_MEAN);
    }
}
