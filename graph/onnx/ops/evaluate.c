/* Small computations that the functions of several ONNX ops need. */
#include "graph/onnx/ops/evaluate.h"

#include <inttypes.h>

tarry_error *tarry__eval_give_alike(tarry__eval *eval, tarry_array *result) {
    return tarry__eval_give(eval, tarry__compose_cast(eval->scope, result, eval->inputs[0]->dtype));
}

tarry_error *tarry__eval_pass_on(tarry__eval *eval) {
    return tarry__eval_give(eval, eval->inputs[0]);
}

tarry_error *tarry__eval_list(tarry__eval *eval, size_t input, const char *what,
                              tarry_value *list) {
    *list = (tarry_value){0};
    if (input >= eval->node->input_count || !eval->inputs[input])
        return NULL;
    const int64_t *integers = NULL;
    size_t count = 0;
    tarry_error *error = tarry__eval_integers(eval, eval->inputs[input], what, &integers, &count);
    if (!error)
        *list = tarry__list_value(integers, count);
    return error;
}

/* No length is beyond the limit, and callers can add to one that is within it. */
tarry_error *tarry__eval_length(tarry__eval *eval, size_t input, const char *what, int64_t least,
                                int64_t *length) {
    if (input >= eval->node->input_count || !eval->inputs[input])
        return NULL;
    tarry_value number = {0};
    tarry_error *error = tarry__eval_constant(eval, eval->inputs[input], what, &number);
    if (error)
        return error;
    if (number.real > 0x1p62)
        return tarry__errorf(TARRY_ERR_LIMIT, "%s is %g, which is too large", what, number.real);
    if (number.integer < least)
        return tarry__invalid("%s is %" PRId64 ", less than %" PRId64, what, number.integer, least);
    *length = number.integer;
    return NULL;
}

tarry_array *tarry__eval_invoke(tarry__eval *eval, const char *op, tarry_array *input,
                                const tarry_value *attrs, size_t attr_count) {
    tarry_array *result = NULL;
    tarry_invoke(eval->scope, tarry_table_find(op), &input, input ? 1 : 0, attrs, attr_count,
                 &result);
    return result;
}

tarry_array *tarry__eval_widen(tarry__eval *eval, tarry_array *x) {
    return x ? tarry__compose_cast(eval->scope, x, tarry__compute_dtype(x->dtype)) : NULL;
}

tarry_array *tarry__eval_widest(tarry__eval *eval, tarry_array *x) {
    return x ? tarry__compose_cast(eval->scope, x, TARRY_F64) : NULL;
}

tarry_array *tarry__eval_real(tarry__eval *eval, double number, const tarry_array *like) {
    tarry_value value = tarry__float_value(number);
    return like ? tarry_scope_value(eval->scope, &value, like->dtype) : NULL;
}

tarry_array *tarry__eval_index(tarry__eval *eval, int64_t number) {
    tarry_value value = tarry__int_value(number);
    return tarry_scope_value(eval->scope, &value, TARRY_I64);
}

tarry_array *tarry__eval_scale(tarry__eval *eval, tarry_array *x, double factor) {
    return tarry_op_multiply(eval->scope, x, tarry__eval_real(eval, factor, x));
}

/* Without the remainder, the division is exact. */
tarry_array *tarry__eval_quotient(tarry__eval *eval, tarry_array *a, tarry_array *b) {
    tarry_scope *scope = eval->scope;
    return tarry_op_floor_divide(scope, tarry_op_subtract(scope, a, tarry_op_fmod(scope, a, b)), b);
}

tarry_array *tarry__eval_count(tarry__eval *eval, int64_t length, size_t more_axes) {
    tarry_value stop = tarry__int_value(length);
    tarry_array *numbers = tarry__eval_invoke(eval, "arange", NULL, &stop, 1);
    for (size_t i = 0; i < more_axes; i++)
        numbers = tarry_op_expand_dims(eval->scope, numbers, -1);
    return numbers;
}
