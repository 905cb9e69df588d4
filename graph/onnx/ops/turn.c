#include "graph/onnx/ops/turn.h"

tarry_error *tarry__turn_give_alike(tarry__turn *turn, tarry_array *result) {
    return tarry__turn_give(turn, tarry__compose_cast(turn->scope, result, turn->inputs[0]->dtype));
}

tarry_error *tarry__turn_pass_on(tarry__turn *turn) {
    return tarry__turn_give(turn, turn->inputs[0]);
}

tarry_error *tarry__turn_list(tarry__turn *turn, size_t input, const char *what,
                              tarry_value *list) {
    *list = (tarry_value){0};
    if (input >= turn->node->input_count || !turn->inputs[input])
        return NULL;
    const int64_t *integers = NULL;
    size_t count = 0;
    tarry_error *error = tarry__turn_integers(turn, turn->inputs[input], what, &integers, &count);
    if (!error)
        *list = tarry__list_value(integers, count);
    return error;
}

tarry_array *tarry__turn_invoke(tarry__turn *turn, const char *op, tarry_array *input,
                                const tarry_value *attrs, size_t attr_count) {
    tarry_array *result = NULL;
    tarry_invoke(turn->scope, tarry_table_find(op), &input, input ? 1 : 0, attrs, attr_count,
                 &result);
    return result;
}

tarry_array *tarry__turn_widen(tarry__turn *turn, tarry_array *x) {
    return x ? tarry__compose_cast(turn->scope, x, tarry__compute_dtype(x->dtype)) : NULL;
}

tarry_array *tarry__turn_widest(tarry__turn *turn, tarry_array *x) {
    return x ? tarry__compose_cast(turn->scope, x, TARRY_F64) : NULL;
}

tarry_array *tarry__turn_real(tarry__turn *turn, double number, const tarry_array *like) {
    tarry_value value = tarry__float_value(number);
    return like ? tarry_scope_value(turn->scope, &value, like->dtype) : NULL;
}

tarry_array *tarry__turn_scale(tarry__turn *turn, tarry_array *x, double factor) {
    return tarry_op_multiply(turn->scope, x, tarry__turn_real(turn, factor, x));
}

/* Without the remainder, the division is exact. */
tarry_array *tarry__turn_quotient(tarry__turn *turn, tarry_array *a, tarry_array *b) {
    tarry_scope *scope = turn->scope;
    return tarry_op_floor_divide(scope, tarry_op_subtract(scope, a, tarry_op_fmod(scope, a, b)), b);
}

tarry_array *tarry__turn_count(tarry__turn *turn, int64_t length, size_t more_axes) {
    tarry_value stop = tarry__int_value(length);
    tarry_array *numbers = tarry__turn_invoke(turn, "arange", NULL, &stop, 1);
    for (size_t i = 0; i < more_axes; i++)
        numbers = tarry_op_expand_dims(turn->scope, numbers, -1);
    return numbers;
}
