/* Registers the op "midpoint". */
#include "tests/ndarray/plan/user_map.h"

#include "tests/support/test.h"

static tarry_error *infer(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *a = tarry_call_input(call, 0);
    return tarry_call_set_output(call, 0, TARRY_F32, a->shape, a->ndim);
}

static tarry_error *run(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *output = tarry_call_output(call, 0);
    const float *a = tarry_call_input(call, 0)->data, *b = tarry_call_input(call, 1)->data;
    for (int64_t i = 0; i < output->count; i++) {
        if (a[i] == 666)
            return tarry_error_create(TARRY_ERR_TASK, "met a 666");
        ((float *)output->data)[i] = a[i] != a[i] ? a[i] : (a[i] + b[i]) / 2;
    }
    return NULL;
}

const tarry_op *midpoint_op(void) {
    static const tarry_op *registered;
    const uint32_t flags = TARRY_PARAM_TAKES(TARRY_F32);
    const tarry_param inputs[] = {{"a", TARRY_PARAM_ARRAY, .flags = flags},
                                  {"b", TARRY_PARAM_ARRAY, .flags = flags}};
    const tarry_op op = {"midpoint", "The mean of a and b.", inputs, 2,
                         .flags = TARRY_OP_ELEMENTWISE};
    const tarry_op_definition definition = {sizeof definition, &op, infer, run, NULL};
    if (!registered)
        ASSERT_OK(tarry_table_register(&definition, &registered));
    return registered;
}

tarry_array *midpoint(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    tarry_array *result = NULL;
    tarry_invoke(scope, midpoint_op(), (tarry_array *[]){a, b}, 2, NULL, 0, &result);
    return result;
}
