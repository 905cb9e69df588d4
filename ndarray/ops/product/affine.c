/* The step that multiplies by affine weights. */
#include "ndarray/ops/product/affine.h"

#include "ndarray/kernels/quantized/affine_product.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/op.h"
#include "ndarray/ops/param.h"

enum {
    TERMS_PER_ELEMENT = 32 /* that take as long as one element of a cheap map */
};

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, TARRY_F32, call->inputs->shape, call->inputs->ndim);
    result->shape[result->ndim - 1] = call->inputs[1].shape[0];
    return NULL;
}

static tarry_error *run(tarry__call *call) {
    tarry__view dense[4] = {0};
    for (size_t i = 0; i < 4 && tarry__is_given(&call->inputs[i]); i++) {
        tarry_error *error =
            tarry__call_dense(call, &call->inputs[i], i == 1 ? TARRY_U8 : TARRY_F32, &dense[i]);
        if (error)
            return error;
    }
    const int64_t *shape = call->inputs[1].shape, bits = call->attrs[0].integer;
    const tarry__affine weights = {dense[1].data, dense[2].data,       dense[3].data, shape[0],
                                   shape[1],      shape[2] * 8 / bits, bits};
    return tarry__multiply_affine(call->team, call->outputs, dense, &weights,
                                  call->attrs[1].integer, call->epilogue)
               ? NULL
               : tarry__no_memory();
}

static double work(const tarry__call *call) {
    return (double)tarry__view_size(call->inputs) * (double)call->inputs[1].shape[0];
}

/* A few rows add up in another order than many, so it is never cut. */
static void cut(const tarry__call *call, tarry__row_rule *rule) {
    *rule = (tarry__row_rule){rule->frame, .takes_epilogue = true,
                              .column_axis = (uint8_t)(call->outputs->ndim - 1),
                              .work = rule->work + work(call) / TERMS_PER_ELEMENT +
                                      (double)tarry__view_size(&call->inputs[1]) / 3};
}

tarry_array *tarry__compose_affine_product(tarry_scope *scope, tarry_array *const operands[4],
                                           int64_t bits, bool rounds) {
    static const tarry_param inputs[] = {
        {.name = "x", .type = TARRY_PARAM_ARRAY, .flags = TARRY__PARAM_DTYPES},
        {.name = "values", .type = TARRY_PARAM_ARRAY, .flags = TARRY__PARAM_DTYPES},
        {.name = "scales", .type = TARRY_PARAM_ARRAY, .flags = TARRY__PARAM_DTYPES},
        {.name = "zeros",
         .type = TARRY_PARAM_ARRAY,
         .flags = TARRY__PARAM_DTYPES | TARRY_PARAM_OPTIONAL}};
    static const tarry__op_rules rules = {
        .infer = infer, .run = run, .cut = cut, .work = work, .flags = TARRY__HEAVY};
    static const tarry__op_row step = {.op = {.name = "quantized_matmul",
                                              .inputs = inputs,
                                              .input_count = 4,
                                              .attrs = tarry__step_params + 2,
                                              .attr_count = 2,
                                              .outputs = &tarry__step_output,
                                              .output_count = 1,
                                              .flags = TARRY_OP_CONSTANT},
                                       .rules = &rules};
    return tarry__compose_step(scope, &step, operands,
                               (tarry_value[]){tarry__int_value(bits), tarry__int_value(rounds)});
}
