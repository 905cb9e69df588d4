/* Convolution and pooling against plain loops. _i picks the instruction set. */
#include "ndarray/kernels/conv/conv.h"
#include "tests/ndarray/kernels/conv/windows.h"

/* `plain` points at doubles. */
static double expected(const tarry__filtering *plain, tarry__slide_kind kind, int64_t index) {
    const tarry__window *window = &plain->window;
    int64_t inputs = tarry__window_inputs(window), outputs = tarry__window_outputs(window);
    int64_t taps = tarry__window_taps(window), channels = plain->channels / plain->groups;
    int64_t plane = index / outputs, filter = plane % plain->filters;
    const double *x = plain->from, *weights = plain->weights, *bias = plain->bias;
    x += plane / (plain->filters / plain->groups) * channels * inputs;

    double sum = bias ? bias[filter] : 0, peak = -INFINITY, count = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t at = locate(window, index % outputs, tap);
        count += at >= (kind == TARRY__SLIDE_PADDED_MEAN ? -1 : 0);
        if (at >= 0 && (x[at] > peak || isnan(x[at])))
            peak = x[at];
        for (int64_t channel = 0; channel < channels; channel++)
            sum += (at < 0 ? 0 : x[channel * inputs + at]) *
                   (weights ? weights[(filter * channels + channel) * taps + tap] : 1);
    }
    return kind == TARRY__SLIDE_WEIGH ? sum : kind == TARRY__SLIDE_MAX ? peak : sum / count;
}

/* Runs float32 work again as a layer, if there is one of its kind, to give the same numbers. */
static void check_layer(const tarry__filtering *job, tarry__slide_kind kind) {
    tarry__direct layer = {*job, TARRY__DIRECT_CONV, kind, .first_row = 0};
    layer.filtering.gives_channels_last = between(0, 1);
    if (job->filters == job->groups && job->channels == job->groups &&
        tarry__window_taps(&job->window) <= TARRY__DIRECT_MOST_TAPS)
        layer.kind = TARRY__DIRECT_CHANNELWISE;
    else if (kind != TARRY__SLIDE_WEIGH)
        return;
    const tarry__packing packing = tarry__direct_packing(&layer);
    int64_t inputs = tarry__window_inputs(&job->window), planes = job->batch * job->channels;
    int64_t outputs = tarry__window_outputs(&job->window), filters = job->filters;
    float *from = malloc((size_t)(planes * inputs) * sizeof(float));
    float *to = malloc((size_t)(job->batch * filters * outputs) * sizeof(float));
    float *packed = malloc((size_t)tarry__packed_size(&packing) * sizeof(float));
    ASSERT(from && to && packed);
    for (int64_t i = 0; i < planes * inputs; i++)
        from[(i / inputs / job->channels * inputs + i % inputs) * job->channels +
             i / inputs % job->channels] = ((const float *)job->from)[i];
    if (job->weights)
        tarry__direct_pack(&reversed, &layer, packed, job->weights);
    layer.filtering.from = from;
    layer.filtering.to = to;
    layer.filtering.weights = packed;
    if (layer.kind == TARRY__DIRECT_CONV && between(0, 1)) {
        layer.filtering.weights = job->weights;
        ASSERT(tarry__direct_run_unpacked(&reversed, &layer));
    } else {
        tarry__direct_run(&reversed, &layer);
    }
    for (int64_t i = 0; i < job->batch * filters * outputs; i++) {
        int64_t moved = (i / outputs / filters * outputs + i % outputs) * filters;
        moved += i / outputs % filters;
        ASSERT_NEAR(to[layer.filtering.gives_channels_last ? moved : i],
                    ((const float *)job->to)[i], 0);
    }
    free(from);
    free(to);
    free(packed);
}

static void check(tarry__filtering job, tarry__slide_kind kind, bool special) {
    int64_t count = job.batch * job.filters * tarry__window_outputs(&job.window);
    int64_t depth = job.channels / job.groups * tarry__window_taps(&job.window);
    operand operands[] = {
        sample(job.dtype, count, false),
        sample(job.dtype, job.batch * job.channels * tarry__window_inputs(&job.window), special),
        sample(job.dtype, job.filters * depth, special), sample(job.dtype, job.filters, false)};
    tarry__filtering plain = job;
    job.to = operands[0].elements;
    job.from = operands[1].elements;
    plain.from = operands[1].numbers;
    if (kind == TARRY__SLIDE_WEIGH) {
        job.weights = operands[2].elements;
        plain.weights = operands[2].numbers;
        if (between(0, 2)) {
            job.bias = operands[3].elements;
            plain.bias = operands[3].numbers;
        }
        ASSERT(tarry__conv(&reversed, &job));
    } else {
        ASSERT(tarry__slide(&reversed, &job, kind));
    }
    for (int64_t i = 0; i < count; i++) {
        const double actual = (double)element_get(job.to, job.dtype, i);
        ASSERT_NEAR(actual, (double)element_cast(expected(&plain, kind, i), TARRY_F64, job.dtype),
                    0);
        ASSERT(kind == TARRY__SLIDE_MAX || !isnan(actual) || !signbit(actual));
    }
    if (job.dtype == TARRY_F32)
        check_layer(&job, kind);
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
        drop(operands[i]);
}

TEST_LOOP(convolution_matches_a_plain_loop, ISAS) {
    tarry__isa_cap(_i);
    for (int round = 0; round < 120; round++) {
        int64_t groups = between(1, 3);
        check((tarry__filtering){.window = random_window(),
                                 .dtype = round % 2 ? TARRY_F64 : TARRY_F32,
                                 .batch = between(1, 2),
                                 .channels = groups * (between(0, 1) ? 1 : between(2, 11)),
                                 .filters = groups * between(1, 3),
                                 .groups = groups},
              TARRY__SLIDE_WEIGH, round % 3 == 0);
    }
}

TEST_LOOP(depthwise_filters_of_three_by_three_match_a_plain_loop, ISAS) {
    tarry__isa_cap(_i);
    for (int round = 0; round < 40; round++) {
        tarry__window window = {{unit, unit, unit}};
        for (int i = 1; i < TARRY__WINDOW_AXES; i++) {
            int64_t input = round == 0 ? 190 : between(5, 50), stride = round % 3 + 1;
            int64_t dilation = between(1, 2), before = between(0, 2), after = between(0, 2);
            int64_t output = (before + input + after - 2 * dilation - 1) / stride + 1;
            window.axes[i] =
                (tarry__window_axis){input, output, 3, stride, dilation, before, after};
        }
        check((tarry__filtering){window, round % 2 ? TARRY_F64 : TARRY_F32, 1, 3, 3 * between(1, 2),
                                 .groups = 3},
              TARRY__SLIDE_WEIGH, round % 4 > 1);
    }
}

TEST_LOOP(convolution_is_whole_across_its_tiles, ISAS) {
    tarry__isa_cap(_i);
    const tarry__window_axis same = {23, 23, 3, 1, 1, 1, 1}, point = {23, 23, 1, 1, 1, 0, 0};
    const tarry__window_axis small = {5, 5, 3, 1, 1, 1, 1}, line = {9001, 9001, 9, 1, 1, 4, 4};
    const tarry__filtering jobs[] = {
        {{{unit, same, same}}, .batch = 2, .channels = 62, .filters = 18, .groups = 2},
        {{{unit, point, point}}, .batch = 1, .channels = 67, .filters = 261, .groups = 1},
        {{{unit, small, small}}, .batch = 1, .channels = 75, .filters = 259, .groups = 1},
        {{{unit, unit, line}}, .batch = 1, .channels = 5, .filters = 5, .groups = 5}};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        tarry__filtering job = jobs[i];
        job.dtype = _i % 2 && i % 2 ? TARRY_F64 : TARRY_F32;
        int before = splits;
        check(job, TARRY__SLIDE_WEIGH, false);
        ASSERT(splits > before);
    }
}

TEST_LOOP(layers_take_long_sums_wide_rows_and_vast_padding, ISAS) {
    tarry__isa_cap(_i);
    const tarry__window_axis tiny = {3, 3, 3, 1, 1, 1, 1}, wide = {150, 13, 140, 1, 1, 1, 1};
    const tarry__window_axis vast = {2, 3, 2, INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    const tarry__filtering jobs[] = {
        {{{unit, unit, tiny}}, .batch = 1, .channels = 1100, .filters = 17, .groups = 1},
        {{{unit, unit, tiny}}, .batch = 3, .channels = 1100, .filters = 1100, .groups = 1100},
        {{{unit, tiny, wide}}, .batch = 1, .channels = 3, .filters = 5, .groups = 1},
        {{{unit, tiny, wide}}, .batch = 1, .channels = 1, .filters = 5, .groups = 1},
        {{{vast, vast, vast}}, .batch = 2, .channels = 9, .filters = 5, .groups = 1},
        {{{vast, vast, vast}}, .batch = 2, .channels = 9, .filters = 9, .groups = 9}};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        tarry__filtering job = jobs[i];
        job.dtype = TARRY_F32;
        check(job, TARRY__SLIDE_WEIGH, false);
    }
}

TEST_LOOP(pooling_matches_a_plain_loop, ISAS) {
    tarry__isa_cap(_i);
    static const tarry_dtype dtypes[] = {TARRY_F32, TARRY_F64, TARRY_I64, TARRY_U64};
    for (int round = 0; round < 300; round++) {
        tarry__slide_kind kind = TARRY__SLIDE_MAX + round % 3;
        tarry_dtype dtype = dtypes[between(0, kind == TARRY__SLIDE_MAX ? 3 : 1)];
        int64_t channels = between(1, 5);
        check((tarry__filtering){random_window(), dtype, between(1, 2), channels, channels,
                                 .groups = channels},
              kind, dtype >= TARRY_F32 && round % 2);
    }
}

TEST_LOOP(bundles_of_planes_are_whole_across_their_bands, ISAS) {
    tarry__isa_cap(_i);
    const tarry__window_axis halving = {45, 23, 3, 2, 1, 1, 1}, line = {1003, 334, 4, 3, 2, 2, 1};
    for (int round = 0; round < 8; round++) {
        const tarry__window window = {
            {unit, round < 4 ? halving : unit, round < 4 ? halving : line}};
        check((tarry__filtering){window, (round + _i) % 3 ? TARRY_F32 : TARRY_F64, 3, 7, 7,
                                 .groups = 7},
              (tarry__slide_kind)(round % 4), round % 2);
    }
}
