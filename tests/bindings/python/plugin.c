/* An op from outside the library, for test_extend.py. */
#include <tarry/extend.h>

static tarry_error *infer(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *x = tarry_call_input(call, 0);
    if (x->dtype != TARRY_F64)
        return tarry_error_create(TARRY_ERR_INVALID, "it takes only float64");
    return tarry_call_set_output(call, 0, TARRY_F64, x->shape, x->ndim);
}

static tarry_error *kernel(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *x = tarry_call_input(call, 0);
    double *result = tarry_call_output(call, 0)->data;
    for (int64_t i = 0; i < x->count; i++)
        result[i] = ((const double *)x->data)[i] * tarry_call_attr(call, 0)->real;
    return NULL;
}

tarry_error *register_stretch(void) {
    static const tarry_param x = {.name = "x", .type = TARRY_PARAM_ARRAY};
    static const tarry_param factor = {.name = "factor",
                                       .type = TARRY_PARAM_FLOAT,
                                       .flags = TARRY_PARAM_OPTIONAL,
                                       .initial = {.kind = TARRY_VALUE_FLOAT, .real = 2}};
    static const tarry_op op = {.name = "stretch",
                                .doc = "Multiplies by a factor.",
                                .inputs = &x,
                                .input_count = 1,
                                .attrs = &factor,
                                .attr_count = 1};
    tarry_op_definition definition = {sizeof definition, &op, infer, kernel, NULL};
    return tarry_table_register(&definition, NULL);
}
