/* Convolution, pooling and layer normalisation, as ops. */
#include <math.h>

#include "tests/support/arrays.h"

#define PLAIN NO_DIMS, NO_DIMS, NO_DIMS /* no stride, padding or dilation */

ARRAY_TEST(conv_takes_a_stride_padding_dilation_and_bias) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = COUNTING(dtype, 1, 1, 5), *weight = ARRAY(dtype, DIMS(1, 1, 2), 1, 10);
        tarry_array *result = tarry_op_conv(scope, x, weight, NULL, PLAIN, 1);
        ASSERT_EQ(tarry_array_dtype(result), dtype);
        ASSERT_ARRAY(result, "(1, 1, 4)", 10, 21, 32, 43);
        ASSERT_ARRAY(tarry_op_conv(scope, EVERY(x, -1), weight, ARRAY(dtype, DIMS(1), 100), DIMS(2),
                                   DIMS(1, 3), DIMS(2), 1),
                     "(1, 1, 4)", 130, 113, 101, 100);
    }
}

ARRAY_TEST(padding_lists_the_beginnings_and_then_the_ends) {
    tarry_array *one = ARRAY(TARRY_F32, DIMS(1, 1, 1, 1), 1);
    ASSERT_ARRAY(tarry_op_conv(scope, one, one, NULL, NO_DIMS, DIMS(1, 0, 0, 2), NO_DIMS, 1),
                 "(1, 1, 2, 3)", 0, 0, 0, 1, 0, 0);
    ASSERT_ARRAY(tarry_op_conv(scope, one, one, NULL, NO_DIMS, DIMS(1, 0), NO_DIMS, 1),
                 "(1, 1, 3, 1)", 0, 1, 0);
}

ARRAY_TEST(conv_keeps_groups_apart_and_promotes) {
    tarry_array *result = tarry_op_conv(scope, COUNTING(TARRY_F16, 1, 4, 1, 1, 2),
                                        COUNTING(TARRY_F64, 2, 2, 1, 1, 1), NULL, PLAIN, 2);
    ASSERT_EQ(tarry_array_dtype(result), TARRY_F64);
    ASSERT_ARRAY(result, "(1, 2, 1, 1, 2)", 2, 3, 26, 31);
}

ARRAY_TEST(layers_take_empty_arrays) {
    tarry_array *none = ZEROS(TARRY_F32, 0, 2, 4), *weight = ZEROS(TARRY_F32, 1, 2, 1);
    tarry_array *bias = ARRAY(TARRY_F32, DIMS(1), 7);
    ASSERT_EMPTY(tarry_op_conv(scope, none, weight, NULL, PLAIN, 1), "(0, 1, 4)");
    ASSERT_EMPTY(tarry_op_max_pool(scope, none, DIMS(2), PLAIN, false), "(0, 2, 2)");
    ASSERT_EMPTY(tarry_op_layer_norm(scope, none, NULL, NULL, 0, 0), "(0, 2, 4)");
    ASSERT_ARRAY(
        tarry_op_conv(scope, ZEROS(TARRY_F32, 2, 0, 1), ZEROS(TARRY_F32, 1, 0, 1), bias, PLAIN, 1),
        "(2, 1, 1)", 7, 7);
    ASSERT_ARRAY(
        tarry_op_conv(scope, ZEROS(TARRY_F32, 1, 2, 0), weight, bias, NO_DIMS, DIMS(1), NO_DIMS, 1),
        "(1, 1, 2)", 7, 7);
}

ARRAY_TEST(many_filters_over_nothing_but_padding_give_their_bias) {
    tarry_array *result =
        tarry_op_conv(scope, ZEROS(TARRY_F32, 1, 2, 0), COUNTING(TARRY_F32, 12, 2, 2),
                      COUNTING(TARRY_F32, 12), NO_DIMS, DIMS(1), NO_DIMS, 1);
    ASSERT_ARRAY(result, "(1, 12, 1)", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
}

#define ASSERT_INVALID(call, part) ASSERT_REFUSED(call, TARRY_ERR_INVALID, part)

ARRAY_TEST(conv_refuses_operands_that_do_not_match) {
    tarry_array *x = ZEROS(TARRY_F32, 1, 4, 5), *weight = ZEROS(TARRY_F32, 2, 4, 3);
    tarry_array *flat = ZEROS(TARRY_F32, 3), *integers = ZEROS(TARRY_I32, 2, 4, 3);
    ASSERT_INVALID(tarry_op_conv(attempt, x, flat, NULL, PLAIN, 1), "number of dimensions");
    ASSERT_INVALID(tarry_op_conv(attempt, flat, flat, NULL, PLAIN, 1), "1 to 3 spatial axes");
    ASSERT_INVALID(tarry_op_conv(attempt, x, integers, NULL, PLAIN, 1), "weight must be a float");
    ASSERT_INVALID(tarry_op_conv(attempt, x, weight, flat, PLAIN, 1), "each of 2 filters");
    ASSERT_INVALID(tarry_op_conv(attempt, x, weight, NULL, PLAIN, 0), "into 0 groups");
    ASSERT_INVALID(tarry_op_conv(attempt, x, weight, NULL, PLAIN, 4), "into 4 groups");
    ASSERT_INVALID(tarry_op_conv(attempt, x, weight, NULL, PLAIN, 2), "takes 4 channels");
}

ARRAY_TEST(conv_transpose_spreads_each_element_and_crops) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = ARRAY(dtype, DIMS(1, 1, 3), 1, 2, 3),
                    *weight = ARRAY(dtype, DIMS(1, 1, 2), 1, 10);
        tarry_array *result = tarry_op_conv_transpose(scope, x, weight, NULL, PLAIN, 1, NO_DIMS);
        ASSERT_EQ(tarry_array_dtype(result), dtype);
        ASSERT_ARRAY(result, "(1, 1, 4)", 1, 12, 23, 30);
        ASSERT_ARRAY(tarry_op_conv_transpose(scope, x, weight, ARRAY(dtype, DIMS(1), 100), DIMS(3),
                                             DIMS(1, 0), NO_DIMS, 1, DIMS(1)),
                     "(1, 1, 8)", 110, 100, 102, 120, 100, 103, 130, 100);
    }
    ASSERT_ARRAY(tarry_op_conv_transpose(scope, COUNTING(TARRY_F32, 1, 2, 1),
                                         COUNTING(TARRY_F32, 2, 2, 1), NULL, PLAIN, 2, NO_DIMS),
                 "(1, 4, 1)", 0, 0, 2, 3);
    ASSERT_ARRAY(tarry_op_conv_transpose(scope, ZEROS(TARRY_F32, 1, 0, 1),
                                         ZEROS(TARRY_F32, 0, 1, 2), ARRAY(TARRY_F32, DIMS(1), 7),
                                         PLAIN, 1, NO_DIMS),
                 "(1, 1, 2)", 7, 7);
}

ARRAY_TEST(conv_transpose_refuses_what_gives_no_result) {
    tarry_array *x = ZEROS(TARRY_F32, 1, 4, 2), *weight = ZEROS(TARRY_F32, 4, 3, 3);
#define TRANSPOSE(...) tarry_op_conv_transpose(attempt, __VA_ARGS__)
    tarry_array *other = ZEROS(TARRY_F32, 3, 4, 3), *bias = ZEROS(TARRY_F32, 3),
                *empty = ZEROS(TARRY_F32, 1, 4, 0);
    ASSERT_INVALID(TRANSPOSE(x, other, NULL, PLAIN, 1, NO_DIMS),
                   "takes 3 channels, but x (1, 4, 2) has 4");
    ASSERT_INVALID(TRANSPOSE(x, weight, NULL, PLAIN, 3, NO_DIMS), "into 3 groups");
    ASSERT_INVALID(TRANSPOSE(x, weight, bias, PLAIN, 2, NO_DIMS), "each of 6 filters");
    ASSERT_INVALID(TRANSPOSE(x, weight, NULL, PLAIN, 1, DIMS(1)), "output_padding 1 must be less");
    ASSERT_INVALID(TRANSPOSE(x, weight, NULL, PLAIN, 1, DIMS(-1)),
                   "output_padding (-1,) must be from 0");
    ASSERT_INVALID(TRANSPOSE(x, weight, NULL, NO_DIMS, DIMS(2), NO_DIMS, 1, NO_DIMS),
                   "leaves nothing of axis 2");
    ASSERT_INVALID(TRANSPOSE(empty, weight, NULL, PLAIN, 1, NO_DIMS), "axis 2 of x is empty");
    x = tarry_op_broadcast_to(scope, ZEROS(TARRY_F32, 1), DIMS(1, 4, INT64_C(1) << 40));
    ASSERT_REFUSED(TRANSPOSE(x, weight, NULL, DIMS(INT32_MAX), NO_DIMS, NO_DIMS, 1, NO_DIMS),
                   TARRY_ERR_LIMIT, "too large");
}

ARRAY_TEST(a_window_must_fit_and_stay_within_limits) {
    tarry_array *x = ZEROS(TARRY_F32, 1, 1, 5), *cube = ZEROS(TARRY_F32, 1, 1, 1, 1, 1);
    ASSERT_INVALID(tarry_op_max_pool(attempt, x, DIMS(6), PLAIN, false), "spans 6 does not fit");
    ASSERT_INVALID(tarry_op_max_pool(attempt, x, DIMS(0), PLAIN, false), "size (0,) must be");
    ASSERT_INVALID(tarry_op_max_pool(attempt, x, DIMS(2, 2), PLAIN, false), "does not suit");
    ASSERT_INVALID(tarry_op_max_pool(attempt, x, DIMS(2), DIMS(0), NO_DIMS, NO_DIMS, false),
                   "stride (0,) must be from 1");
    ASSERT_INVALID(tarry_op_max_pool(attempt, x, DIMS(2), NO_DIMS, DIMS(-1), NO_DIMS, false),
                   "padding (-1,) must be from 0");
    ASSERT_INVALID(tarry_op_max_pool(attempt, x, DIMS(2), NO_DIMS, DIMS(2), NO_DIMS, false),
                   "padding 2 must be less");
    ASSERT_REFUSED(tarry_op_max_pool(attempt, x, DIMS(3), NO_DIMS, NO_DIMS, DIMS(INT64_MAX), false),
                   TARRY_ERR_LIMIT, "dilation");
    ASSERT_REFUSED(tarry_op_conv(attempt, cube, cube, NULL, NO_DIMS, DIMS(INT32_MAX), NO_DIMS, 1),
                   TARRY_ERR_LIMIT, "overflows");
}

ARRAY_TEST(max_pool_is_exact_for_every_number) {
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = ARRAY(dtype, DIMS(1, 1, 5), 3, 1, 4, 9, 5);
        tarry_array *result = tarry_op_max_pool(scope, x, DIMS(2), PLAIN, false);
        ASSERT_EQ(tarry_array_dtype(result), dtype);
        ASSERT_ARRAY(result, "(1, 1, 2)", 3, 9);
        ASSERT_ARRAY(tarry_op_max_pool(scope, EVERY(x, -1), DIMS(2), PLAIN, true), "(1, 1, 3)", 9,
                     4, 3);
    }
    tarry_array *wide = ARRAY(TARRY_U64, DIMS(1, 1, 2), 0x1p63, 1);
    ASSERT_ARRAY(tarry_op_max_pool(scope, wide, DIMS(2), PLAIN, false), "(1, 1, 1)", 0x1p63);
    wide = ARRAY(TARRY_I32, DIMS(1, 1, 2), INT32_MAX - 2, INT32_MAX - 1);
    ASSERT_ARRAY(tarry_op_max_pool(scope, wide, DIMS(2), PLAIN, false), "(1, 1, 1)", INT32_MAX - 1);
}

ARRAY_TEST(max_pool_keeps_nan_and_skips_padding_of_any_size) {
    tarry_array *x = ARRAY(TARRY_F32, DIMS(1, 1, 4), -1, NAN, -2, -3);
    ASSERT_ARRAY(tarry_op_max_pool(scope, x, DIMS(2), NO_DIMS, DIMS(1), NO_DIMS, false),
                 "(1, 1, 3)", -1, NAN, -3);
    x = ARRAY(TARRY_F32, DIMS(1, 1, 1, 1, 1), -4);
    ASSERT_ARRAY(
        tarry_op_max_pool(scope, x, DIMS(INT32_MAX), NO_DIMS, DIMS(1 << 30), NO_DIMS, false),
        "(1, 1, 1, 1, 1)", -4);
}

ARRAY_TEST(avg_pool_may_count_padding_but_never_an_overhang) {
    tarry_array *x = ARRAY(TARRY_F32, DIMS(1, 1, 4), 3, 9, 6, 12);
    ASSERT_ARRAY(tarry_op_avg_pool(scope, x, DIMS(3), DIMS(2), DIMS(1), NO_DIMS, true, true),
                 "(1, 1, 3)", 4, 9, 6);
    ASSERT_ARRAY(tarry_op_avg_pool(scope, x, DIMS(3), DIMS(2), DIMS(1), NO_DIMS, true, false),
                 "(1, 1, 3)", 6, 9, 12);
    /* A third window would start in the padding. */
    ASSERT_ARRAY(tarry_op_avg_pool(scope, x, DIMS(2), DIMS(3), DIMS(1), NO_DIMS, true, false),
                 "(1, 1, 2)", 3, 9);
    x = ZEROS(TARRY_I8, 1, 1, 4);
    ASSERT_INVALID(tarry_op_avg_pool(attempt, x, DIMS(2), PLAIN, false, true), "must be a float");
}

ARRAY_TEST(layer_norm_spans_the_axes_from_its_own) {
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = ARRAY(dtype, DIMS(2, 2), 101, 99, 101, 99);
        tarry_array *weight = ARRAY(dtype, DIMS(2), 2, 4), *bias = SCALAR(dtype, 1);
        ASSERT_ARRAY(tarry_op_layer_norm(scope, x, weight, bias, TARRY_NONE, 3), "(2, 2)", 2, -1, 2,
                     -1);
        x = tarry_op_matrix_transpose(scope, x);
        ASSERT_ARRAY(tarry_op_layer_norm(scope, x, NULL, bias, 1, 3), "(2, 2)", 1, 1, 1, 1);
        ASSERT_ARRAY(tarry_op_layer_norm(scope, x, weight, NULL, 0, 0), "(2, 2)", 2, 4, -2, -4);
    }
}

ARRAY_TEST(layer_norm_checks_its_arguments) {
    tarry_array *x = ZEROS(TARRY_F32, 2, 3);
    ASSERT_INVALID(tarry_op_layer_norm(attempt, x, NULL, NULL, 2, 0), "axis 2 is out of range");
    ASSERT_INVALID(tarry_op_layer_norm(attempt, x, NULL, NULL, 1, -1), "epsilon -1");
    ASSERT_INVALID(tarry_op_layer_norm(attempt, x, NULL, x, 1, 0),
                   "bias (2, 3) does not broadcast to the normalised shape (3,)");
}

ARRAY_TEST(batch_norm_works_by_channel_and_keeps_the_dtype_of_x) {
    tarry_array *mean = ARRAY(TARRY_F32, DIMS(2), 1, 2), *spread = ARRAY(TARRY_F32, DIMS(2), 3, 15);
    tarry_array *weight = ARRAY(TARRY_F32, DIMS(2), 4, -4), *one = ARRAY(TARRY_F32, DIMS(1), 4);
    for (tarry_dtype dtype = TARRY_F16; dtype <= TARRY_F64; dtype++) {
        tarry_array *x = COUNTING(dtype, 1, 2, 2);
        tarry_array *result = tarry_op_batch_norm(scope, x, mean, spread, weight, mean, 1);
        ASSERT_EQ(tarry_array_dtype(result), dtype);
        ASSERT_ARRAY(result, "(1, 2, 2)", -1, 1, 2, 1);
    }
    ASSERT_ARRAY(tarry_op_batch_norm(scope, mean, one, one, one, one, 0), "(2,)", -2, 0);

    tarry_array *x = ZEROS(TARRY_F32, 1, 2), *integers = ZEROS(TARRY_I32, 2);
    ASSERT_INVALID(tarry_op_batch_norm(attempt, x, mean, one, mean, mean, 0),
                   "variance (1,) needs one element for each of 2 channels");
    ASSERT_INVALID(tarry_op_batch_norm(attempt, x, mean, mean, mean, integers, 0),
                   "bias must be a float");
    ASSERT_INVALID(tarry_op_batch_norm(attempt, x, mean, mean, mean, mean, -1), "epsilon -1");
}

ARRAY_TEST(batch_norm_takes_a_distance_from_the_mean_that_does_not_fit) {
    for (tarry_dtype dtype = TARRY_BF16; dtype <= TARRY_F64; dtype++) {
        const double big = dtype == TARRY_F64 ? 0x1p1023 : 0x1p127;
        tarry_array *x = ARRAY(dtype, DIMS(2, 2), big, 3, -big, 5),
                    *mean = ARRAY(dtype, DIMS(2), -big, 1);
        tarry_array *variance = ARRAY(dtype, DIMS(2), 16, 1), *ones = ARRAY(dtype, DIMS(2), 1, 1);
        ASSERT_ARRAY(tarry_op_batch_norm(scope, x, mean, variance, ones, ones, 0), "(2, 2)",
                     big / 2, 3, 1, 5);
    }
}

static tarry_array *small_network(tarry_scope *in, tarry_generator *generator) {
    (void)generator;
    scope = in;
    tarry_array *x = tarry_op_sin(scope, COUNTING(TARRY_F32, 2, 19, 61, 67));
    tarry_array *full = tarry_op_sin(scope, COUNTING(TARRY_F32, 33, 19, 3, 3));
    tarry_array *depthwise = tarry_op_sin(scope, COUNTING(TARRY_F32, 33, 1, 3, 3));
    x = tarry_op_conv(scope, tarry_op_conv(scope, x, full, NULL, PLAIN, 1), depthwise, NULL, PLAIN,
                      33);
    x = tarry_op_avg_pool(scope, x, DIMS(3), DIMS(1), DIMS(1), NO_DIMS, false, false);
    return tarry_op_layer_norm(scope, x, NULL, NULL, 2, 1e-5);
}

TEST(layers_give_the_same_bits_with_any_number_of_workers) {
    assert_repeatable(small_network);
}
