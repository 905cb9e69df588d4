/* Ops that users register: rules that hand the call on to the user's two functions. */
#include <stdlib.h>
#include <tarry/extend.h>

#include "engine/base/sized.h"
#include "engine/parallel.h"
#include "ndarray/ops/definition.h"
#include "ndarray/ops/param.h"
#include "ndarray/ops/table.h"

typedef struct {
    tarry__op_rules rules;
    tarry__op_row row;
    tarry_op_definition definition;
    _Atomic(const void *) gradient_rule;
} user_op;

struct tarry_call {
    const tarry__call *call;
    tarry_operand *operands; /* the inputs, then in a kernel the outputs */
    tarry__layout *results;  /* in the shape rule, else NULL */
};

static tarry_operand operand_of(const tarry__view *view) {
    int64_t size = tarry__is_given(view) ? tarry__view_size(view) : 0;
    return (tarry_operand){view->data, size, view->shape, view->ndim, .dtype = view->dtype};
}

/* The dtype in which the user's functions get an input. */
static tarry_dtype presented_dtype(const tarry__call *call, size_t index, tarry_dtype promoted) {
    bool is_promoted = call->op->flags & TARRY_OP_ELEMENTWISE &&
                       tarry__is_given(&call->inputs[index]) &&
                       tarry__input_role(call->op, index, call->input_count) == TARRY_ROLE_VALUES;
    return is_promoted ? promoted : call->inputs[index].dtype;
}

/* `common` is a map's shape, or else NULL. */
static tarry_error *check_outputs(const tarry_op *op, const tarry__layout *results,
                                  const tarry__layout *common) {
    for (size_t i = 0; i < op->output_count; i++) {
        if (results[i].dtype == TARRY_NO_DTYPE)
            return tarry__invalid("the shape rule did not set the output '%s'", op->outputs[i]);
        if (common && !TARRY__SAME_SHAPE(&results[i], common))
            return tarry__invalid(
                "the op is elementwise, but its shape rule gave %s for inputs of %s",
                TARRY__SHAPE(&results[i]), TARRY__SHAPE(common));
    }
    return NULL;
}

static tarry_error *infer(const tarry__call *call, tarry__layout *results) {
    const user_op *self = (const user_op *)call->rules;
    const tarry_op *op = call->op;
    const bool is_map = op->flags & TARRY_OP_ELEMENTWISE && call->input_count > 0;
    const tarry_dtype promoted = tarry__promoted_values(op, call->inputs, call->input_count);
    tarry__layout common;
    size_t bytes = 0;
    tarry_error *error = is_map ? tarry__call_broadcast_shape(call, promoted, &common) : NULL;
    if (is_map && !error)
        error = tarry__check_shape(TARRY_BOOL, common.shape, common.ndim, &bytes);
    if (error)
        return error;
    tarry_operand *operands = malloc((call->input_count + 1) * sizeof *operands);
    if (!operands)
        return tarry__no_memory();
    for (size_t i = 0; i < call->input_count; i++) {
        tarry__view view = call->inputs[i];
        if (is_map && tarry__is_given(&view))
            view = (tarry__view){.shape = common.shape,
                                 .ndim = common.ndim,
                                 .dtype = presented_dtype(call, i, promoted)};
        operands[i] = operand_of(&view);
    }
    for (size_t i = 0; i < op->output_count; i++)
        results[i].dtype = TARRY_NO_DTYPE;
    error = self->definition.infer(&(tarry_call){call, operands, results}, self->definition.data);
    free(operands);
    return error ? error : check_outputs(op, results, is_map ? &common : NULL);
}

static tarry_error *run(tarry__call *call) {
    const user_op *self = (const user_op *)call->rules;
    const tarry_op *op = call->op;
    const tarry_dtype promoted = tarry__promoted_values(op, call->inputs, call->input_count);
    tarry_operand *operands =
        tarry__call_scratch(call, tarry__call_operand_count(call) * sizeof *operands);
    if (!operands)
        return tarry__no_memory();
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry__view *input = &call->inputs[i];
        tarry__view shaped = op->flags & TARRY_OP_ELEMENTWISE ? *call->outputs : *input,
                    dense = {0};
        tarry_dtype dtype = presented_dtype(call, i, promoted);
        tarry_error *error =
            dtype ? tarry__call_broadcast(call, input, &shaped, dtype, &dense) : NULL;
        if (error)
            return error;
        shaped.data = dense.data;
        shaped.dtype = dtype;
        operands[i] = operand_of(dtype ? &shaped : input);
    }
    for (size_t i = 0; i < op->output_count; i++)
        operands[call->input_count + i] = operand_of(&call->outputs[i]);
    if (!tarry__team_commit(call->team)) /* a user's kernel must see whole inputs */
        return NULL;
    return self->definition.kernel(&(tarry_call){call, operands, NULL}, self->definition.data);
}

/* Its rule is that of any map. Its cost is unknown, and is taken to be high. */
static void cut_map(const tarry__call *call, tarry__row_rule *rule) {
    (void)call;
    rule->work *= 4;
}

/* A random draw depends on the element's place. */
static bool is_plain_map(const tarry_op *op) {
    for (size_t i = 0; i < op->attr_count; i++) {
        if (op->attrs[i].type == TARRY_PARAM_GENERATOR)
            return false;
    }
    return op->flags & TARRY_OP_ELEMENTWISE && op->input_count > 0;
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
    self->rules =
        (tarry__op_rules){.infer = infer, .run = run, .flags = TARRY__HEAVY | TARRY__OF_USER};
    self->row = (tarry__op_row){.rules = &self->rules, .gradient_rule = &self->gradient_rule};
    atomic_init(&self->gradient_rule, NULL);
    error = tarry__row_copy(&self->row.op, definition->op);
    if (!error && is_plain_map(&self->row.op))
        self->rules.cut = cut_map;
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
    if (!call || call->results || index >= call->call->op->output_count)
        return NULL;
    return &call->operands[call->call->input_count + index];
}

const tarry_value *tarry_call_attr(const tarry_call *call, size_t index) {
    return call && index < call->call->op->attr_count ? &call->call->attrs[index] : NULL;
}

tarry_error *tarry_call_set_output(tarry_call *call, size_t index, tarry_dtype dtype,
                                   const int64_t *shape, size_t ndim) {
    if (!call)
        return tarry__null_argument("call");
    if (!call->results)
        return tarry__invalid("%s: only the shape rule sets outputs", __func__);
    if (index >= call->call->op->output_count)
        return tarry__invalid("%s: there is no output %zu among %zu", __func__, index,
                              call->call->op->output_count);
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(dtype, shape, ndim, &bytes);
    if (!error)
        tarry__layout_set(&call->results[index], dtype, shape, ndim);
    return error;
}

tarry_task *tarry_call_task(const tarry_call *call) {
    if (!call || call->results)
        return NULL;
    return tarry__helped_task ? (tarry_task *)tarry__helped_task : tarry__current_task;
}
