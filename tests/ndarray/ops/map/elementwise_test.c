/* Elementwise ops: broadcasting, promotion, scalars and destinations. */
#include <math.h>

#include "tests/support/arrays.h"

ARRAY_TEST(operands_broadcast_against_each_other) {
    tarry_array *column = ARRAY(TARRY_F32, DIMS(2, 1), 10, 20);
    tarry_array *row = EVERY(COUNTING(TARRY_F32, 3), -1);
    ASSERT_ARRAY(tarry_op_subtract(scope, column, row), "(2, 3)", 8, 9, 10, 18, 19, 20);
    ASSERT_ARRAY(tarry_op_greater(scope, row, SCALAR(TARRY_F32, 1)), "(3,)", 1, 0, 0);
    ASSERT_ARRAY(tarry_op_where(scope, ARRAY(TARRY_BOOL, DIMS(3), 1, 0, 1), column, row), "(2, 3)",
                 10, 1, 10, 20, 1, 20);
}

ARRAY_TEST(shapes_with_no_axes_or_no_elements_are_kept) {
    tarry_array *two = SCALAR(TARRY_F32, 2);
    ASSERT_ARRAY(tarry_op_multiply(scope, two, two), "()", 4);
    ASSERT_EMPTY(tarry_op_exp(scope, ZEROS(TARRY_F32, 0)), "(0,)");
    ASSERT_EMPTY(tarry_op_add(scope, ZEROS(TARRY_F32, 3, 0), two), "(3, 0)");
    ASSERT_EMPTY(tarry_op_add(scope, ZEROS(TARRY_F32, 3, 1), ZEROS(TARRY_F32, 0)), "(3, 0)");
}

ARRAY_TEST(dtypes_promote_as_in_numpy) {
    static const struct {
        tarry_array *(*op)(tarry_scope *, tarry_array *, tarry_array *);
        tarry_dtype first, second, result;
        double x1, x2, value;
    } cases[] = {
        {tarry_op_add, TARRY_I8, TARRY_I8, TARRY_I8, 100, 100, -56},
        {tarry_op_add, TARRY_I8, TARRY_U8, TARRY_I16, 100, 200, 300},
        {tarry_op_add, TARRY_I64, TARRY_U64, TARRY_F64, -3, 1, -2},
        {tarry_op_add, TARRY_I16, TARRY_F32, TARRY_F32, 1, 0.5, 1.5},
        {tarry_op_add, TARRY_I32, TARRY_F32, TARRY_F64, 1 << 24, 1, (1 << 24) + 1},
        {tarry_op_add, TARRY_F16, TARRY_F16, TARRY_F16, 2048, 1, 2048},
        {tarry_op_add, TARRY_BOOL, TARRY_BOOL, TARRY_BOOL, 1, 1, 1},
        {tarry_op_divide, TARRY_I8, TARRY_I8, TARRY_F64, 1, 4, 0.25},
        {tarry_op_floor_divide, TARRY_I32, TARRY_U8, TARRY_I32, -7, 2, -4},
        {tarry_op_maximum, TARRY_F32, TARRY_F64, TARRY_F64, NAN, 1, NAN},
        {tarry_op_less, TARRY_I8, TARRY_U64, TARRY_BOOL, -1, 0, 1},
        {tarry_op_greater, TARRY_U64, TARRY_I8, TARRY_BOOL, 0, -1, 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tarry_array *result = cases[i].op(scope, SCALAR(cases[i].first, cases[i].x1),
                                          SCALAR(cases[i].second, cases[i].x2));
        ASSERT_MSG(tarry_array_dtype(result) == cases[i].result, "case %zu has another dtype", i);
        ASSERT_ARRAY(result, "()", cases[i].value);
    }
}

ARRAY_TEST(a_number_takes_the_dtype_of_the_array_unless_it_is_of_a_higher_kind) {
    tarry_value whole = {.kind = TARRY_VALUE_INT, .integer = -128};
    tarry_value real = {.kind = TARRY_VALUE_FLOAT, .real = 0.5};
    ASSERT_EQ(tarry_array_dtype(tarry_scope_value(scope, &whole, TARRY_I8)), TARRY_I8);
    ASSERT_EQ(tarry_array_dtype(tarry_scope_value(scope, &whole, TARRY_BOOL)), TARRY_I64);
    ASSERT_EQ(tarry_array_dtype(tarry_scope_value(scope, &real, TARRY_F16)), TARRY_F16);
    ASSERT_ARRAY(tarry_scope_value(scope, &real, TARRY_I8), "()", 0.5);
    ASSERT_REFUSED(tarry_scope_value(attempt, &whole, TARRY_U64), TARRY_ERR_LIMIT,
                   "-128 does not fit in uint64");
    whole.integer = 128;
    ASSERT_REFUSED(tarry_scope_value(attempt, &whole, TARRY_I8), TARRY_ERR_LIMIT, "128 does not");
}

ARRAY_TEST(a_destination_may_be_an_input_or_overlap_one) {
    tarry_array *x = COUNTING(TARRY_F32, 4);
    tarry_op_add_into(scope, x, x, x);
    ASSERT_ARRAY(x, "(4,)", 0, 2, 4, 6);
    tarry_op_add_into(scope, PART(x, 1, 4), PART(x, 1, 4), PART(x, 0, 3));
    ASSERT_ARRAY(x, "(4,)", 0, 2, 6, 10);
    tarry_op_subtract_into(scope, x, EVERY(x, -1), PART(x, 1, 2));
    ASSERT_ARRAY(x, "(4,)", 8, 4, 0, -2);
}

ARRAY_TEST(a_result_is_rounded_to_its_own_dtype_before_a_wider_destination_gets_it) {
    tarry_array *to = ZEROS(TARRY_F64, 2);
    tarry_op_add_into(scope, to, SCALAR(TARRY_I8, 100), SCALAR(TARRY_I8, 100));
    ASSERT_ARRAY(to, "(2,)", -56, -56);
    tarry_op_add_into(scope, to, SCALAR(TARRY_F16, 2048), SCALAR(TARRY_F16, 1));
    ASSERT_ARRAY(to, "(2,)", 2048, 2048);
    tarry_op_divide_into(scope, to, ARRAY(TARRY_F32, DIMS(2), 5, -7), SCALAR(TARRY_F32, 2));
    tarry_op_astype_into(scope, to, to, TARRY_I32);
    ASSERT_ARRAY(to, "(2,)", 2, -3);
}

ARRAY_TEST(clip_takes_either_bound_or_none) {
    tarry_array *x = COUNTING(TARRY_I8, 4);
    tarry_array *low = SCALAR(TARRY_I8, 1);
    tarry_array *high = ARRAY(TARRY_I64, DIMS(4), 1000, 1000, 2, 2);
    ASSERT_ARRAY(tarry_op_clip(scope, x, low, high), "(4,)", 1, 1, 2, 2);
    ASSERT_ARRAY(tarry_op_clip(scope, x, low, NULL), "(4,)", 1, 1, 2, 3);
    ASSERT_ARRAY(tarry_op_clip(scope, x, NULL, high), "(4,)", 0, 1, 2, 2);
    ASSERT_ARRAY(tarry_op_clip(scope, x, NULL, NULL), "(4,)", 0, 1, 2, 3);
    ASSERT_EQ(tarry_array_dtype(tarry_op_clip(scope, x, NULL, high)), TARRY_I8);
    tarry_op_clip_into(scope, x, x, NULL, EVERY(x, -1));
    ASSERT_ARRAY(x, "(4,)", 0, 1, 1, 0);
}

ARRAY_TEST(errors_name_the_op_and_the_values) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    tarry_array *x = ZEROS(TARRY_F32, 2, 3);
    tarry_array *y = ZEROS(TARRY_I32, 2);
    tarry_array *flags = ZEROS(TARRY_BOOL, 3);
    ASSERT_REFUSED(tarry_op_add(attempt, x, y), invalid,
                   "add: shapes (2, 3) and (2,) do not broadcast");
    ASSERT_REFUSED(tarry_op_where(attempt, flags, x, y), invalid, "(3,), (2, 3) and (2,)");
    ASSERT_REFUSED(tarry_op_clip(attempt, x, NULL, y), invalid, "clip: shapes (2, 3) and (2,)");
    ASSERT_REFUSED(tarry_op_subtract(attempt, flags, flags), invalid, "for bool and bool");
    ASSERT_REFUSED(tarry_op_exp_into(attempt, y, x), invalid,
                   "shape (2, 3) does not fit a destination of shape (2,)");
    ASSERT_REFUSED(tarry_op_divide_into(attempt, y, y, y), invalid,
                   "float64 does not fit a destination of dtype int32");
}

ARRAY_TEST(a_large_op_computes_every_element) {
    const int64_t rows = 701;
    const int64_t columns = 523;
    tarry_array *turned = tarry_op_matrix_transpose(scope, COUNTING(TARRY_I32, columns, rows));
    double *sums = to_numbers(scope, tarry_op_add(scope, turned, COUNTING(TARRY_F32, columns)));
    for (int64_t i = 0; i < rows * columns; i++)
        ASSERT_EQ(sums[i], i % columns * (rows + 1) + i / columns);
    free(sums);
}

static tarry_array *large_chain(tarry_scope *in, tarry_generator *generator) {
    (void)generator;
    scope = in;
    tarry_array *x = tarry_op_sin(scope, COUNTING(TARRY_F32, 701, 523));
    tarry_op_multiply_into(scope, x, tarry_op_exp(scope, x), EVERY(x, -1));
    return tarry_op_tanh(scope, x);
}

TEST(large_ops_give_the_same_bits_with_any_number_of_workers) {
    assert_repeatable(large_chain);
}
