/* The packed ops against the ops of the table, bit for bit, on each instruction set. */
#include "ndarray/ops/layers/packed.h"

#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/ops/attrs.h"
#include "tests/ndarray/ops/same_bits.h"

#define ISA_TEST(name)                                                                             \
    static void name(void);                                                                        \
    TEST_LOOP(name, TARRY__ISA_COUNT) {                                                            \
        tarry__isa_cap(_i);                                                                        \
        with_engine((tarry_engine_options){.workers = 2}, name);                                   \
    }                                                                                              \
    static void name(void)

static bool has_panels(void) {
    return tarry__kernels->has_fma;
}

static tarry_array *channels_last(tarry_array *x) {
    int64_t second = 1, last = -1;
    return tarry_op_moveaxis(
        scope, tarry_op_copy(scope, tarry_op_moveaxis(scope, x, &second, 1, &last, 1)), &last, 1,
        &second, 1);
}

static tarry_array *maybe_bound(void) {
    static const double bounds[] = {0, -0.0, -1, 0.5, 6, INFINITY, NAN};
    return between(0, 2) ? SCALAR(TARRY_F32, bounds[between(0, 6)]) : NULL;
}

/* Draws the rest of a finish, and applies it to `sums`, whose filters lie along `axis`. */
static tarry_array *draw_finish(tarry__epilogue_arrays *finish, tarry_array *sums, size_t axis) {
    size_t ndim = tarry_array_ndim(sums);
    int64_t shape[] = {tarry_array_shape(sums)[axis], 1, 1, 1};
    if (between(0, 1)) {
        tarry_array **lists[] = {&finish->center, &finish->scale, &finish->shift}, *wide[3];
        for (int i = 0; i < 3; i++) {
            *lists[i] = EVERY(NOISE(shape[0]), between(0, 1) ? 1 : -1);
            wide[i] = tarry_op_reshape(scope, *lists[i], shape, ndim - axis, TARRY_NONE);
        }
        sums = tarry_op_multiply(scope, tarry_op_subtract(scope, sums, wide[0]), wide[1]);
        sums = tarry_op_add(scope, sums, wide[2]);
    }
    if (between(0, 1)) {
        finish->residual = noise(tarry_array_shape(sums), ndim, true);
        if (ndim > 1 && between(0, 1))
            finish->residual = channels_last(finish->residual);
        sums = tarry_op_add(scope, sums, finish->residual);
    }
    finish->is_channels_last = between(0, 1);
    finish->is_rectified = between(0, 2) == 0;
    if (finish->is_rectified)
        return tarry_op_relu(scope, sums);
    finish->low = maybe_bound();
    finish->high = maybe_bound();
    return tarry_op_clip(scope, sums, finish->low, finish->high);
}

typedef struct {
    int64_t x[5], taps[5], stride[3], padding[6], dilation[3];
    size_t axes;
} geometry;

static geometry draw_geometry(int64_t channels) {
    geometry made = {{between(1, 2), channels}, .axes = (size_t)between(1, 3)};
    for (size_t i = 0; i < made.axes; i++) {
        made.taps[2 + i] = between(0, 1) ? 3 : between(1, 4);
        made.stride[i] = between(1, 2);
        made.dilation[i] = between(0, 3) ? 1 : 2;
        made.padding[i] = between(0, made.taps[2 + i] - 1);
        made.padding[made.axes + i] = between(0, made.taps[2 + i] - 1);
        made.x[2 + i] =
            (made.taps[2 + i] - 1) * made.dilation[i] + between(1, i + 1 == made.axes ? 16 : 2);
    }
    return made;
}

ISA_TEST(a_packed_conv_gives_the_bits_of_its_ops) {
    for (int round = 0; round < 60; round++) {
        bool is_depthwise = round % 2, special = round % 3 == 0;
        int64_t groups = is_depthwise ? between(1, 120) : between(1, 2);
        int64_t channels = is_depthwise || round % 10 == 0 ? 1 : between(2, 45);
        geometry at = draw_geometry(groups * channels);
        at.taps[0] = groups * (is_depthwise ? 1 : between(12, 70));
        at.taps[1] = channels;
        tarry_array *x = noise(at.x, at.axes + 2, special);
        tarry_array *weight = noise(at.taps, at.axes + 2, special && is_depthwise);
        tarry_array *packed = tarry__pack_filters(scope, weight, groups);
        ASSERT_EQ(packed != NULL, is_depthwise || has_panels());
        if (!packed)
            continue;
        tarry_value attrs[] = {tarry__list_value(at.stride, at.axes),
                               tarry__list_value(at.padding, 2 * at.axes),
                               tarry__list_value(at.dilation, at.axes), tarry__int_value(groups)};
        tarry__epilogue_arrays finish = {.bias = between(0, 1) ? NOISE(at.taps[0]) : NULL};
        tarry_array *sums = tarry_op_conv(scope, x, weight, finish.bias, at.stride, at.axes,
                                          at.padding, 2 * at.axes, at.dilation, at.axes, groups);
        tarry_array *expected = draw_finish(&finish, sums, 1);
        tarry_array *actual = tarry__packed_conv(scope, between(0, 1) ? x : channels_last(x),
                                                 weight, packed, attrs, &finish);
        assert_same_bits(actual, expected);
        ASSERT_EQ(tarry_array_strides(actual)[finish.is_channels_last ? 1 : at.axes + 1], 1);
    }
}

ISA_TEST(a_packed_conv_takes_a_distance_from_the_center_that_does_not_fit) {
    tarry_array *x = ARRAY(TARRY_F32, DIMS(1, 1, 2), 0x1p127, -0x1p126),
                *weight = ARRAY(TARRY_F32, DIMS(1, 1, 1), 1);
    const tarry_value attrs[] = {{0}, {0}, {0}, tarry__int_value(1)};
    const tarry__epilogue_arrays finish = {.center = ARRAY(TARRY_F32, DIMS(1), -0x1p127),
                                           .scale = ARRAY(TARRY_F32, DIMS(1), 0x1p-126),
                                           .shift = ARRAY(TARRY_F32, DIMS(1), 3),
                                           .is_rectified = true};
    ASSERT_ARRAY(
        tarry__packed_conv(scope, x, weight, tarry__pack_filters(scope, weight, 1), attrs, &finish),
        "(1, 1, 2)", 7, 4);
}

/* The plain op has other ways with one tap, with large weights and with a large batch. */
ISA_TEST(each_way_of_conv_gives_the_bits_of_the_packed_one) {
    /* The batch, channels, length, filters, taps, stride and groups. */
    static const int64_t cases[][7] = {{2, 600, 30, 20, 1, 1, 1},  {1, 300, 41, 70, 1, 2, 1},
                                       {2, 260, 60, 150, 7, 1, 2}, {5, 9, 7001, 12, 2, 50, 1},
                                       {1, 1, 90, 16, 64, 1, 1},   {1, 1, 90, 16, 65, 1, 1}};
    for (size_t i = 0; has_panels() && i < sizeof cases / sizeof *cases; i++) {
        const int64_t *at = cases[i];
        tarry_array *x = NOISE(at[0], at[1], at[2]), *weight = NOISE(at[3], at[1] / at[6], at[4]);
        const tarry__epilogue_arrays finish = {.bias = NOISE(at[3])};
        const tarry_value attrs[] = {
            tarry__list_value(at + 5, 1), {0}, {0}, tarry__int_value(at[6])};
        assert_same_bits(
            tarry__packed_conv(scope, x, weight, tarry__pack_filters(scope, weight, at[6]), attrs,
                               &finish),
            tarry_op_conv(scope, x, weight, finish.bias, at + 5, 1, NO_DIMS, NO_DIMS, at[6]));
    }
}

ISA_TEST(a_packed_matmul_gives_the_bits_of_its_ops_where_it_says_so) {
    int exact = 0;
    for (int round = 0; round < 30; round++) {
        int64_t depth = between(1, 600), columns = between(1, 150);
        tarry_array *x = NOISE(between(1, 2), between(8, 60), depth);
        tarry_array *weight = round % 2 ? NOISE(depth, columns)
                                        : tarry_op_matrix_transpose(scope, NOISE(columns, depth));
        if (!tarry__packed_matmul_is_exact(x, weight))
            continue;
        exact++;
        tarry__epilogue_arrays finish = {.bias = between(0, 1) ? NOISE(columns) : NULL};
        tarry_array *sums = tarry_op_matmul(scope, x, weight);
        tarry_array *expected =
            draw_finish(&finish, finish.bias ? tarry_op_add(scope, sums, finish.bias) : sums, 2);
        assert_same_bits(
            tarry__packed_matmul(scope, x, weight, tarry__pack_matrix(scope, weight), &finish),
            expected);
    }
    ASSERT(has_panels() ? exact > 20 : exact == 0);
}

ISA_TEST(packed_sums_that_overflow_give_the_bits_of_their_ops) {
    tarry_array *large = SCALAR(TARRY_F32, 1e38);
    for (int round = 0; has_panels() && round < 8; round++) {
        tarry_array *x = tarry_op_multiply(scope, NOISE(20, 300), large), *weight = NOISE(300, 70);
        tarry__epilogue_arrays finish = {.bias = tarry_op_multiply(scope, NOISE(70), large)};
        tarry_array *sums = tarry_op_add(scope, tarry_op_matmul(scope, x, weight), finish.bias);
        tarry_array *expected = draw_finish(&finish, sums, 1);
        assert_same_bits(
            tarry__packed_matmul(scope, x, weight, tarry__pack_matrix(scope, weight), &finish),
            expected);
    }
}

ISA_TEST(packed_filters_that_overflow_give_the_bits_of_conv) {
    for (int round = 0; round < 12; round++) {
        const int64_t groups = round % 2 ? 21 : 2, channels = round % 2 ? 1 : between(1, 5);
        const int64_t filters = round % 2 ? groups : 26;
        if (round % 2 == 0 && !has_panels())
            continue;
        geometry at = draw_geometry(groups * channels);
        at.taps[0] = filters;
        at.taps[1] = channels;
        tarry_array *x =
            tarry_op_multiply(scope, noise(at.x, at.axes + 2, true), SCALAR(TARRY_F32, 3e38));
        tarry_array *weight = noise(at.taps, at.axes + 2, true);
        tarry_value attrs[] = {tarry__list_value(at.stride, at.axes),
                               tarry__list_value(at.padding, 2 * at.axes),
                               tarry__list_value(at.dilation, at.axes), tarry__int_value(groups)};
        tarry__epilogue_arrays finish = {.bias = NOISE(filters)};
        tarry_array *sums = tarry_op_conv(scope, x, weight, finish.bias, at.stride, at.axes,
                                          at.padding, 2 * at.axes, at.dilation, at.axes, groups);
        tarry_array *expected = draw_finish(&finish, sums, 1);
        assert_same_bits(tarry__packed_conv(scope, x, weight,
                                            tarry__pack_filters(scope, weight, groups), attrs,
                                            &finish),
                         expected);
    }
}

ISA_TEST(pools_on_channels_last_give_the_bits_of_their_ops) {
    for (int round = 0; round < 60; round++) {
        const tarry_op *op = tarry_table_find(round % 2 ? "max_pool" : "avg_pool");
        geometry at = draw_geometry(between(2, 120));
        at.x[at.axes + 1]++;
        tarry_value attrs[] = {
            tarry__list_value(at.taps + 2, at.axes),    tarry__list_value(at.stride, at.axes),
            tarry__list_value(at.padding, 2 * at.axes), tarry__list_value(at.dilation, at.axes),
            tarry__bool_value(between(0, 1)),           tarry__bool_value(between(0, 1))};
        tarry_array *x = noise(at.x, at.axes + 2, true), *expected = NULL;
        if (round % 4 == 1)
            x = tarry_op_multiply(scope, x, SCALAR(TARRY_F32, 0)); /* ties of 0 and -0 */
        if (round % 4 == 2)
            x = tarry_op_multiply(scope, x, SCALAR(TARRY_F32, 2e38)); /* sums that overflow */
        ASSERT(tarry_invoke(scope, op, &x, 1, attrs, op->attr_count, &expected));
        tarry__epilogue_arrays finish = {.is_channels_last = between(0, 1)};
        assert_same_bits(tarry__pool_channels_last(scope, op, channels_last(x), attrs, &finish),
                         expected);
        ASSERT(!tarry__pool_channels_last(scope, op, x, attrs, &finish));
    }
}

ARRAY_TEST(packed_ops_decline_what_they_do_not_take_and_leave_no_error) {
    tarry_array *x = NOISE(1, 4, 5), *weight = NOISE(4, 1, 3), *matrix = NOISE(5, 3);
    tarry_array *packed = tarry__pack_filters(scope, weight, 4);
    const tarry_value attrs[] = {{0}, {0}, {0}, tarry__int_value(4)};
    const tarry__epilogue_arrays plain = {0};
    ASSERT(tarry__packed_conv(scope, x, weight, packed, attrs, &plain));
    ASSERT(!tarry__pack_filters(scope, weight, 3) && !tarry__pack_filters(scope, weight, 0));
    ASSERT(!tarry__pack_filters(scope, matrix, 1) && !tarry__pack_matrix(scope, weight));
    ASSERT(!tarry__pack_filters(scope, ZEROS(TARRY_F64, 4, 1, 3), 4));
    ASSERT(!tarry__pack_filters(scope, NOISE(4, 1, 65), 4));
    ASSERT(!tarry__pack_matrix(scope, NOISE(0, 3)));

    tarry_array *inputs[] = {ZEROS(TARRY_F64, 1, 4, 5), NOISE(0, 4, 5), NOISE(1, 4, 2),
                             NOISE(1, 8, 5), NOISE(4, 5)};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        ASSERT(!tarry__packed_conv(scope, inputs[i], weight, packed, attrs, &plain));
    const tarry__epilogue_arrays finishes[] = {
        {.bias = NOISE(3)},        {.bias = ZEROS(TARRY_F64, 4)},
        {.residual = NOISE(4, 3)}, {.residual = NOISE(1, 4, 1)},
        {.low = NOISE(3)},         {.high = NOISE(1, 1, 1, 1)}};
    for (size_t i = 0; i < sizeof finishes / sizeof *finishes; i++)
        ASSERT(!tarry__packed_conv(scope, x, weight, packed, attrs, &finishes[i]));
    ASSERT(!tarry__packed_matmul(scope, weight, matrix, tarry__pack_matrix(scope, matrix), &plain));
}
