/* Complex seeds and tangents, and a user's rule for a complex function. */
#include "tests/autograd/derive.h"
#include "tests/autograd/taped.h"

static tarry_array *point(double real, double imag) {
    return OP(complex, VECTOR(real), VECTOR(imag));
}

TAPE_TEST(a_complex_output_needs_a_seed_and_a_real_one_takes_no_complex_seed) {
    tarry_array *z = watched(point(3, 4)), *square = OP(square, z), *radius = OP(abs, z);
    ASSERT_ERROR(tarry_tape_backward(tape, square, NULL, 0), TARRY_ERR_INVALID, "not a real loss");
    ASSERT_ERROR(tarry_tape_backward(tape, radius, z, 0), TARRY_ERR_INVALID, "seed of complex128");
    ASSERT_OK(tarry_tape_backward(tape, square, VECTOR(1), 0));
    ASSERT_ARRAY(OP(real, gradient_of(z)), "(1,)", 6);
    ASSERT_ARRAY(OP(imag, gradient_of(z)), "(1,)", -8);
}

ARRAY_TEST(a_real_array_takes_no_complex_tangent) {
    tarry_tangents *tangents = NULL;
    ASSERT_OK(tarry_tangents_start(engine, &tangents));
    ASSERT_ERROR(tarry_tangents_set(tangents, VECTOR(1), point(0, 1)), TARRY_ERR_INVALID,
                 "tangent of complex128");
    tarry_tangents_release(tangents);
}

typedef tarry_array *(*map)(tarry_scope *in, tarry_array *x);

static tarry_error *product(tarry_scope *in, tarry_array *const *inputs, tarry_array **outputs,
                            void *data) {
    (void)data;
    *outputs = tarry_op_multiply(in, inputs[0], inputs[1]);
    return NULL;
}

/* `data` has a map for the other factor, and one for the gradient. */
static tarry_error *product_rule(tarry_scope *in, tarry_backward *step, void *data) {
    const map *maps = data;
    for (size_t i = 0; i < 2; i++) {
        tarry_array *slope = maps[0](in, tarry_backward_input(step, 1 - i));
        tarry_backward_give(
            step, i, maps[1](in, tarry_op_multiply(in, tarry_backward_seed(step, 0), slope)));
    }
    return NULL;
}

static tarry_array *custom_product(tarry_scope *in, tarry_array *const *inputs, void *maps) {
    tarry_array *result = NULL;
    tarry_custom_call(in, product, product_rule, maps, inputs, 2, &result, 1);
    return result;
}

static tarry_error *check(map of_factor, map of_gradient) {
    return tarry_gradient_check(engine, custom_product, (map[]){of_factor, of_gradient},
                                (tarry_array *[]){VECTOR(2), point(3, 4)}, 2, &every_mode);
}

ARRAY_TEST(the_checker_knows_the_convention_and_looks_at_both_parts) {
    ASSERT_OK(check(tarry_op_conj, tarry_op_copy));
    ASSERT_ERROR(check(tarry_op_copy, tarry_op_copy), TARRY_ERR_INVALID, "at element 0 of input 0");
    ASSERT_ERROR(check(tarry_op_conj, tarry_op_conj), TARRY_ERR_INVALID,
                 "at the imaginary part of element 0 of input 1");
}
