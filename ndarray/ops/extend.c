/* Ops that users register: rules that hand the call on to the user's two functions. */
#include <stdlib.h>
#include <tarry/extend.h>

#include "engine/base/sized.h"
#include "engine/queue/task.h"
#include "ndarray/ops/definition.h"
#include "ndarray/ops/table.h"

typedef struct {
    tarry__op_rules rules;
    tarry__op_row row;
    tarry_op_definition definition;
    _Atomic(const void *) gradient_rule;
} user_op;

struct tarry_call {
    const tarry_op *op;
    const tarry__call *call;
    tarry_operand *operands; /* the inputs, then in a kernel the outputs */
    tarry__layout *results;  /* in the shape rule, else NULL */
};

static tarry_operand operand_of(const tarry__view *view) {
    int64_t size = tarry__is_given(view) ? tarry__view_size(view) : 0;
    return (tarry_operand){view->data, size, view->shape, view->ndim, .dtype = view->dtype};
}

static tarry_error *infer(const tarry__call *call, tarry__layout *results) {
    const user_op *self = (const user_op *)call->rules;
    const tarry_op *op = &self->row.op;
    tarry_operand *operands = malloc((call->input_count + 1) * sizeof *operands);
    if (!operands)
        return tarry__no_memory();
    for (size_t i = 0; i < call->input_count; i++)
        operands[i] = operand_of(&call->inputs[i]);
    for (size_t i = 0; i < op->output_count; i++)
        results[i].dtype = TARRY_NO_DTYPE;
    tarry_error *error =
        self->definition.infer(&(tarry_call){op, call, operands, results}, self->definition.data);
    free(operands);
    for (size_t i = 0; !error && i < op->output_count; i++) {
        if (results[i].dtype == TARRY_NO_DTYPE)
            error = tarry__invalid("the shape rule did not set the output '%s'", op->outputs[i]);
    }
    return error;
}

static tarry_error *run(tarry__call *call) {
    const user_op *self = (const user_op *)call->rules;
    const tarry_op *op = &self->row.op;
    tarry_operand *operands =
        tarry__call_scratch(call, (call->input_count + op->output_count) * sizeof *operands);
    if (!operands)
        return tarry__no_memory();
    for (size_t i = 0; i < call->input_count; i++) {
        tarry__view dense = call->inputs[i];
        tarry_error *error =
            dense.dtype ? tarry__call_dense(call, &call->inputs[i], dense.dtype, &dense) : NULL;
        if (error)
            return error;
        operands[i] = operand_of(&dense);
    }
    for (size_t i = 0; i < op->output_count; i++)
        operands[call->input_count + i] = operand_of(&call->outputs[i]);
    return self->definition.kernel(&(tarry_call){op, call, operands, NULL}, self->definition.data);
}

static tarry_error *add(user_op *self, const tarry_op_definition *given) {
    tarry_op_definition *definition = &self->definition;
    tarry_error *error =
        tarry__sized_read(definition, sizeof *definition, given, "tarry_op_definition");
    if (error)
        return error;
    if (!definition->op || !definition->infer || !definition->kernel)
        return tarry__invalid("a definition needs its op, infer and kernel");
    /* A user's code never runs under a variable's lock, which counting it as heavy sees to. */
    self->rules = (tarry__op_rules){.infer = infer, .run = run, .flags = TARRY__HEAVY};
    self->row = (tarry__op_row){.rules = &self->rules, .gradient_rule = &self->gradient_rule};
    atomic_init(&self->gradient_rule, NULL);
    error = tarry__row_copy(&self->row.op, definition->op);
    if (!error && (error = tarry__table_add(&self->row)))
        tarry__row_free(&self->row.op);
    return error;
}

tarry_error *tarry_table_register(const tarry_op_definition *definition, const tarry_op **out) {
    if (out)
        *out = NULL;
    user_op *self = malloc(sizeof *self);
    if (!self)
        return tarry__no_memory();
    tarry_error *error = add(self, definition);
    if (error) {
        free(self);
        return tarry__error_wrap(error, "%s", __func__);
    }
    if (out)
        *out = &self->row.op;
    return NULL;
}

const tarry_operand *tarry_call_input(const tarry_call *call, size_t index) {
    return call && index < call->call->input_count ? &call->operands[index] : NULL;
}

const tarry_operand *tarry_call_output(const tarry_call *call, size_t index) {
    if (!call || call->results || index >= call->op->output_count)
        return NULL;
    return &call->operands[call->call->input_count + index];
}

const tarry_value *tarry_call_attr(const tarry_call *call, size_t index) {
    return call && index < call->op->attr_count ? &call->call->attrs[index] : NULL;
}

tarry_error *tarry_call_set_output(tarry_call *call, size_t index, tarry_dtype dtype,
                                   const int64_t *shape, size_t ndim) {
    if (!call)
        return tarry__null_argument("call");
    if (!call->results)
        return tarry__invalid("%s: only the shape rule sets outputs", __func__);
    if (index >= call->op->output_count)
        return tarry__invalid("%s: there is no output %zu among %zu", __func__, index,
                              call->op->output_count);
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(dtype, shape, ndim, &bytes);
    if (!error)
        tarry__layout_set(&call->results[index], dtype, shape, ndim);
    return error;
}

tarry_task *tarry_call_task(const tarry_call *call) {
    return call && !call->results ? tarry__current_task : NULL;
}
