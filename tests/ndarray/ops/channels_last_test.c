/* Layers give the same bits whether their input and their output lie channels first or last, on
 * each instruction set. The first two layouts take different kernels. */
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/ops/attrs.h"
#include "tests/ndarray/ops/same_bits.h"

#define ISA_TEST(name)                                                                             \
    static void name(void);                                                                        \
    TEST_LOOP(name, TARRY__ISA_COUNT) {                                                            \
        tarry__isa_cap(_i);                                                                        \
        with_engine((tarry_engine_options){.workers = 2, .flags = TARRY_ENGINE_NO_INLINE}, name);  \
    }                                                                                              \
    static void name(void)

static tarry_array *channels_last(tarry_array *x) {
    int64_t second = 1, last = -1;
    return tarry_op_moveaxis(
        scope, tarry_op_copy(scope, tarry_op_moveaxis(scope, x, &second, 1, &last, 1)), &last, 1,
        &second, 1);
}

/* By the last of these calls, the weights are packed for good. */
static void check_layouts(const char *name, tarry_array **inputs, const tarry_value *attrs) {
    const tarry_op *op = tarry_table_find(name);
    tarry_array *expected = NULL, *first = inputs[0], *last = channels_last(first);
    ASSERT(tarry_invoke(scope, op, inputs, op->input_count, attrs, op->attr_count, &expected));
    for (int layouts = 1; layouts < 4; layouts++) {
        tarry_array *to = tarry_op_ones_like(scope, expected, TARRY_NO_DTYPE);
        to = layouts & 1 ? channels_last(to) : to;
        inputs[0] = layouts & 2 ? last : first;
        ASSERT(tarry_invoke_into(scope, op, to, inputs, op->input_count, attrs, op->attr_count));
        assert_same_bits(to, expected);
    }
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
            (made.taps[2 + i] - 1) * made.dilation[i] + between(1, i + 1 == made.axes ? 32 : 2);
    }
    return made;
}

static void check_conv(const geometry *at, tarry_array *x, tarry_array *weight) {
    const tarry_value attrs[] = {
        tarry__list_value(at->stride, at->axes), tarry__list_value(at->padding, 2 * at->axes),
        tarry__list_value(at->dilation, at->axes), tarry__int_value(at->x[1] / at->taps[1])};
    check_layouts("conv", (tarry_array *[]){x, weight, between(0, 1) ? NOISE(at->taps[0]) : NULL},
                  attrs);
}

ISA_TEST(a_conv_gives_the_same_bits_in_each_layout) {
    for (int round = 0; round < 24; round++) {
        bool is_depthwise = round % 2, special = round % 3 == 0;
        int64_t groups = is_depthwise ? between(1, 120) : between(1, 2);
        int64_t channels = is_depthwise || round % 10 == 0 ? 1 : between(2, 45);
        geometry at = draw_geometry(groups * channels);
        at.taps[0] = groups * (is_depthwise ? 1 : between(12, 70));
        at.taps[1] = channels;
        tarry_array *x = noise(at.x, at.axes + 2, special);
        check_conv(&at, x, noise(at.taps, at.axes + 2, special && is_depthwise));
    }
}

/* It has other ways with one tap, with large weights and with a large batch. */
ISA_TEST(each_way_of_conv_gives_the_same_bits_in_each_layout) {
    /* The batch, channels, length, filters, taps, stride and groups. */
    static const int64_t cases[][7] = {{2, 600, 30, 20, 1, 1, 1},  {1, 300, 41, 70, 1, 2, 1},
                                       {2, 260, 60, 150, 7, 1, 2}, {5, 9, 7001, 12, 2, 50, 1},
                                       {1, 1, 90, 16, 64, 1, 1},   {1, 1, 90, 16, 65, 1, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const int64_t *is = cases[i];
        const geometry at = {
            {is[0], is[1], is[2]}, {is[3], is[1] / is[6], is[4]}, {is[5]}, {0}, {1}, 1};
        tarry_array *x = noise(at.x, 3, false);
        check_conv(&at, x, noise(at.taps, 3, false));
    }
}

ISA_TEST(sums_that_overflow_give_the_same_bits_in_each_layout) {
    for (int round = 0; round < 8; round++) {
        const int64_t groups = round % 2 ? 21 : 2, channels = round % 2 ? 1 : between(1, 5);
        geometry at = draw_geometry(groups * channels);
        at.taps[0] = round % 2 ? groups : 26;
        at.taps[1] = channels;
        tarry_array *x = noise(at.x, at.axes + 2, true);
        check_conv(&at, tarry_op_multiply(scope, x, SCALAR(TARRY_F32, 3e38)),
                   noise(at.taps, at.axes + 2, true));
    }
}

ISA_TEST(a_transposed_conv_gives_the_same_bits_in_each_layout) {
    for (int round = 0; round < 12; round++) {
        const int64_t groups = between(1, 2), filters = between(12, 40);
        const bool overflows = round % 4 == 0;
        geometry at = draw_geometry(groups * (overflows ? 2 : between(2, 45)));
        at.taps[0] = at.x[1];
        at.taps[1] = filters;
        const tarry_value attrs[] = {
            tarry__list_value(at.stride, at.axes), tarry__list_value((int64_t[]){0}, 1),
            tarry__list_value(at.dilation, at.axes), tarry__int_value(groups),
            tarry__list_value((int64_t[]){0}, 1)};
        tarry_array *x = tarry_op_multiply(scope, noise(at.x, at.axes + 2, false),
                                           SCALAR(TARRY_F32, overflows ? 3e38 : 1));
        tarry_array *weight = noise(at.taps, at.axes + 2, false);
        check_layouts("conv_transpose", (tarry_array *[]){x, weight, NOISE(groups * filters)},
                      attrs);
    }
}

ISA_TEST(a_pool_gives_the_same_bits_in_each_layout) {
    for (int round = 0; round < 32; round++) {
        geometry at = draw_geometry(between(2, 120));
        const tarry_value attrs[] = {
            tarry__list_value(at.taps + 2, at.axes),    tarry__list_value(at.stride, at.axes),
            tarry__list_value(at.padding, 2 * at.axes), tarry__list_value(at.dilation, at.axes),
            tarry__bool_value(between(0, 1)),           tarry__bool_value(between(0, 1))};
        tarry_array *x = noise(at.x, at.axes + 2, true);
        if (round % 4 == 1)
            x = tarry_op_multiply(scope, x, SCALAR(TARRY_F32, 0)); /* ties of 0 and -0 */
        if (round % 4 == 2)
            x = tarry_op_multiply(scope, x, SCALAR(TARRY_F32, 2e38)); /* sums that overflow */
        check_layouts(round % 2 ? "max_pool" : "avg_pool", &x, attrs);
    }
}
