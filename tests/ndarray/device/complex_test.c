/* Complex arrays live on a GPU, and their ops go through the CPU. */
#include "ndarray/ops/attrs.h"
#include "tests/ndarray/kernels/device/both.h"
#include "tests/support/complex_parts.h"

#define Z(...) SOME(TARRY_C128, __VA_ARGS__)
#define F(...) SOME(TARRY_F64, __VA_ARGS__)

#define ONLY_ON_THE_CPU(expression)                                                                \
    do {                                                                                           \
        COMPARE(expression, 0);                                                                    \
        ASSERT_EQ(spent.launches, 0);                                                              \
        ASSERT(spent.ops_on_cpu > 0);                                                              \
    } while (0)

GPU_TEST(complex_arrays_go_there_and_back) {
    for (tarry_dtype dtype = TARRY_C64; dtype <= TARRY_C128; dtype++) {
        tarry_array *z = SPECIAL(dtype, 1, 5, 7);
        ASSERT_SAME(ON_GPU(z), z);
        ASSERT_SAME(ON_GPU(z), ON_CPU(ON_GPU(z)));
        ASSERT_SAME(ON_GPU(TRANSPOSED(z)), ON_CPU(TRANSPOSED(ON_GPU(z))));
    }
}

GPU_TEST_ONCE(every_map_of_complex_numbers_agrees_with_the_cpu) {
    const tarry_op *op = NULL;
    size_t count = 0;
    for (size_t index = 0; (op = tarry_table_at(index)); index++) {
        if (tarry_table_kind(op) != TARRY_KIND_MAP || op->input_count > 2 ||
            !(tarry_table_dtypes(op, 0, 2) >> TARRY_C64 & 1) ||
            (op->attr_count > 0 && !(op->attrs->flags & TARRY_PARAM_OPTIONAL)))
            continue;
        tarry_array *result = NULL;
        ONLY_ON_THE_CPU(
            (tarry_invoke(scope, op, (tarry_array *[]){ODD(TARRY_C64, 3, 9), ODD(TARRY_C128, 9)},
                          op->input_count, NULL, 0, &result),
             result));
        count++;
    }
    ASSERT(count > 20);
}

static tarry_array *after_writes(tarry_array *z, tarry_array *x) {
    tarry_op_multiply_into(scope, PART(z, 1, 12), PART(z, 0, 11), PART(z, 1, 12));
    tarry_op_add_into(scope, EVERY(z, -2), x, x);
    tarry_op_sum_into(scope, PART(z, 0, 1), x, DIMS(0), TARRY_NO_DTYPE, true);
    return z;
}

GPU_TEST(one_complex_operand_or_result_is_enough) {
    const tarry_value number = tarry__complex_value(1, 2);
    ONLY_ON_THE_CPU(tarry_op_astype(scope, F(9), TARRY_C64));
    ONLY_ON_THE_CPU(tarry_op_ones(scope, DIMS(9), TARRY_C128));
    ONLY_ON_THE_CPU(tarry_op_multiply(scope, F(9), HERE(ZEROS(TARRY_C64, 9))));
    ONLY_ON_THE_CPU(tarry_op_multiply(scope, F(9), tarry_scope_value(scope, &number, TARRY_C128)));
    ONLY_ON_THE_CPU(tarry_op_negative(scope, ZEROS(TARRY_C128, 9)));
    ONLY_ON_THE_CPU(after_writes(Z(12), F(6)));
}

/* Kernels come before and after the op that only the CPU can do. */
static tarry_array *mixed_chain(tarry_array *x, tarry_array *z) {
    tarry_array *product = tarry_op_multiply(scope, tarry_op_square(scope, x), z);
    return tarry_op_max(scope, tarry_op_negative(scope, tarry_op_abs(scope, product)), DIMS(1),
                        false);
}

GPU_TEST(ops_on_floats_beside_complex_ones_stay_on_the_gpu) {
    COMPARE(mixed_chain(F(30, 70), Z(70)), 0);
    ASSERT_EQ(spent.ops_on_cpu, 2);
    AGREE(tarry_op_square(scope, as_parts(Z(9))), 0);
    AGREE(tarry_op_imag(scope, ODD(TARRY_F32, 9)), 0);
    AGREE(tarry_op_angle(scope, ODD(TARRY_F32, 9)), 1e-6);
}

GPU_TEST(a_singular_matrix_fails_as_on_the_cpu) {
    FAIL_ALIKE(tarry_op_linalg_inv(scope, ZEROS(TARRY_C64, 2, 3, 3)), TARRY_ERR_INVALID,
               "singular");
}
