/* Complex numbers in values, casts, views and users' maps. */
#include <tarry/element.h>

#include "ndarray/ops/attrs.h"
#include "tests/support/arrays.h"

/* ASSERT_PARTS(z, "(4,)", 1, 2, 3, 4) is for the vector of 1 + 2i and 3 + 4i. */
#define ASSERT_PARTS(z, shape, ...) ASSERT_ARRAY(parts_of(z), shape, __VA_ARGS__)

static tarry_array *parts_of(tarry_array *z) {
    return tarry_op_view(scope, z, tarry__real_dtype(tarry_array_dtype(z)));
}

static tarry_array *full(tarry_scope *in, tarry_value value, tarry_dtype dtype) {
    tarry_value attrs[] = {tarry__int_value(2), value,
                           tarry__unless(!dtype, tarry__int_value(dtype))};
    tarry_array *result = NULL;
    tarry_invoke(in, tarry_table_find("full"), NULL, 0, attrs, 3, &result);
    return result;
}

ARRAY_TEST(a_complex_value_has_the_precision_of_its_neighbour) {
    const tarry_value value = tarry__complex_value(1, -2), real = tarry__float_value(3);
    for (tarry_dtype like = TARRY_BOOL; like <= TARRY_C128; like++) {
        const bool is_narrow = like == TARRY_C64 || (like >= TARRY_F16 && like <= TARRY_F32);
        tarry_array *z = tarry_scope_value(scope, &value, like);
        ASSERT(tarry_array_dtype(z) == (is_narrow ? TARRY_C64 : TARRY_C128));
        ASSERT_PARTS(tarry_op_multiply(scope, z, ARRAY(like, DIMS(1), 1)), "(2,)", 1, -2);
    }
    ASSERT(tarry_array_dtype(tarry_scope_value(scope, &real, TARRY_C64)) == TARRY_C64);
    ASSERT(tarry_array_dtype(full(scope, value, TARRY_NO_DTYPE)) == TARRY_C128);
    ASSERT_PARTS(full(scope, value, TARRY_C64), "(4,)", 1, -2, 1, -2);
}

ARRAY_TEST(nothing_drops_an_imaginary_part) {
    const tarry_value value = tarry__complex_value(0, 1);
    tarry_array *z = full(scope, value, TARRY_C64), *x = ARRAY(TARRY_F64, DIMS(2), 1, 2), *result;
    ASSERT_REFUSED(tarry_op_astype(attempt, z, TARRY_F64), TARRY_ERR_INVALID, "real or abs");
    ASSERT_REFUSED(tarry_op_astype_into(attempt, x, z, TARRY_I8), TARRY_ERR_INVALID, "real or abs");
    ASSERT_REFUSED(full(attempt, value, TARRY_F32), TARRY_ERR_INVALID, "real or abs");
    ASSERT_REFUSED(tarry_op_copy_into(attempt, x, z), TARRY_ERR_INVALID, "does not fit");
    ASSERT_REFUSED(tarry_op_add_into(attempt, x, x, z), TARRY_ERR_INVALID, "does not fit");
    ASSERT_REFUSED(tarry_op_less(attempt, x, z), TARRY_ERR_INVALID, "complex64");
    ASSERT_REFUSED(tarry_invoke(attempt, tarry_table_find("arange"), NULL, 0, &value, 1, &result),
                   TARRY_ERR_INVALID, "must be real");
    ASSERT(!tarry_element_try_write(x, &(int64_t){0}, &value));
    ASSERT(!tarry_element_try_read(z, &(int64_t){0}, &(tarry_element){0}));
    ASSERT_ARRAY(tarry_op_astype(scope, z, TARRY_BOOL), "(2,)", 1, 1);
}

ARRAY_TEST(a_real_result_goes_into_a_complex_destination) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 2),
                *z = full(scope, tarry__complex_value(5, 6), TARRY_C128);
    tarry_op_sum_into(scope, z, x, &(int64_t){1}, 1, TARRY_NO_DTYPE, false);
    ASSERT_PARTS(z, "(4,)", 1, 0, 5, 0);
    tarry_op_matmul_into(scope, z, x, ARRAY(TARRY_F32, DIMS(2), 1, 2));
    ASSERT_PARTS(z, "(4,)", 2, 0, 8, 0);
}

ARRAY_TEST(a_destination_may_view_the_parts_of_an_input) {
    tarry_array *x = COUNTING(TARRY_F64, 6), *z = tarry_op_view(scope, x, TARRY_C128);
    tarry_op_imag_into(scope, PART(x, 3, 6), z);
    ASSERT_ARRAY(x, "(6,)", 0, 1, 2, 1, 3, 5);
    tarry_op_complex_into(scope, z, PART(x, 0, 3), EVERY(x, -2));
    ASSERT_ARRAY(x, "(6,)", 0, 5, 1, 1, 2, 1);
}

static tarry_error *infer_scaled(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *z = tarry_call_input(call, 0);
    return tarry_call_set_output(call, 0, z->dtype, z->shape, z->ndim);
}

static tarry_error *run_scaled(tarry_call *call, void *data) {
    (void)data;
    const tarry_value *value = tarry_call_attr(call, 0);
    const double _Complex factor = __builtin_complex(value->real, tarry__imaginary_part(value));
    const double _Complex *z = tarry_call_input(call, 0)->data;
    const tarry_operand *output = tarry_call_output(call, 0);
    for (int64_t i = 0; i < output->count; i++)
        ((double _Complex *)output->data)[i] = z[i] * factor;
    return NULL;
}

static const tarry_op *register_scaled(const char *name, uint32_t input_flags,
                                       uint32_t attr_flags) {
    const tarry_param input = {"z", TARRY_PARAM_ARRAY, .flags = input_flags},
                      attr = {"factor", TARRY_PARAM_SCALAR, .flags = attr_flags};
    const tarry_op row = {name, "Scales.", &input, 1, &attr, 1, .flags = TARRY_OP_ELEMENTWISE},
                   *op = NULL;
    const tarry_op_definition definition = {sizeof definition, &row, infer_scaled, run_scaled,
                                            NULL};
    ASSERT_OK(tarry_table_register(&definition, &op));
    return op;
}

ARRAY_TEST(a_registered_map_gets_complex_numbers_only_if_it_says_so) {
    const tarry_op *plain = register_scaled("scale_reals", 0, 0),
                   *op =
                       register_scaled("scale", TARRY_PARAM_TAKES(TARRY_C128), TARRY_PARAM_COMPLEX);
    const tarry_value turn = tarry__complex_value(0, 1), two = tarry__int_value(2);
    tarry_array *x = COUNTING(TARRY_F64, 4), *result = NULL;
    tarry_array *z = EVERY(tarry_op_view(scope, x, TARRY_C128), -1);
    ASSERT_REFUSED(tarry_invoke(attempt, plain, &z, 1, &two, 1, &result), TARRY_ERR_INVALID,
                   "complex128");
    ASSERT_REFUSED(tarry_invoke(attempt, plain, &x, 1, &turn, 1, &result), TARRY_ERR_INVALID,
                   "factor must be real");
    ASSERT(tarry_invoke(scope, op, &z, 1, &turn, 1, &result));
    ASSERT_PARTS(result, "(4,)", -3, 2, -1, 0);
}
