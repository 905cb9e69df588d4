/* Calling a node, and reading the data that it needs. */
#include "graph/node/eval.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/node/handle.h"
#include "graph/node/placement.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/rows.h"
#include "ndarray/ops/scope.h"

enum {
    MAX_INTEGERS = 1 << 20
};

void *tarry__eval_scratch(tarry__eval *eval, size_t size) {
    void *block = malloc(size > 0 ? size : 1);
    void **place = block ? tarry__growable_extend(&eval->run->scratch, sizeof block, 1) : NULL;
    if (place)
        return *place = block;
    free(block);
    return NULL;
}

/* The first try does not count as a wait, so it also works inside a task. */
static tarry_error *read_array(tarry__eval *eval, tarry_array *array, const char *what,
                               void *bytes) {
    const size_t size = tarry__array_bytes(array);
    tarry_error *error = tarry_array_read(array, bytes, size, 0);
    if (tarry_error_code(error) == TARRY_ERR_TIMEOUT && eval->run->timeout != 0) {
        tarry_error_release(error);
        error = tarry_array_read(array, bytes, size, tarry__graph_run_timeout(eval->run));
    }
    return error ? tarry__error_wrap(error, "reading %s", what) : NULL;
}

/* An array is NULL after a call that failed, and the scope's error then takes this one's place. */
static tarry_error *no_tensor(const tarry_array *array, const char *what) {
    return array ? tarry__invalid("%s must be a tensor", what)
                 : tarry__invalid("%s is missing", what);
}

tarry_error *tarry__eval_integers(tarry__eval *eval, tarry_array *array, const char *what,
                                  const int64_t **integers, size_t *count) {
    if (!array || tarry__is_handle(array))
        return no_tensor(array, what);
    if (tarry__is_inexact(array->dtype))
        return tarry__bad_dtype("%s must hold integers, but is %s", what,
                                tarry_dtype_name(array->dtype));
    if (array->size > MAX_INTEGERS)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "%s has %" PRId64 " elements, more than the limit of %d", what,
                             array->size, MAX_INTEGERS);
    int64_t *wide = tarry__eval_scratch(eval, 2 * (size_t)array->size * sizeof *wide);
    tarry_error *error =
        wide ? read_array(eval, array, what, wide + array->size) : tarry__no_memory();
    if (error)
        return error;
    tarry__cast_run(wide, TARRY_I64, 1, wide + array->size, array->dtype, 1, array->size);
    for (int64_t i = 0; array->dtype == TARRY_U64 && i < array->size; i++)
        wide[i] = wide[i] < 0 ? INT64_MAX : wide[i];
    *integers = wide;
    *count = (size_t)array->size;
    return NULL;
}

static tarry_error *read_number(tarry__eval *eval, tarry_array *array, const char *what,
                                tarry_value *number) {
    if (!array || tarry__is_handle(array))
        return no_tensor(array, what);
    if (array->size != 1)
        return tarry__invalid("%s must have one element, but has the shape %s", what,
                              TARRY__SHAPE(array));
    max_align_t element;
    tarry_error *error = read_array(eval, array, what, &element);
    if (error)
        return error;
    const tarry__kind kind = tarry__dtype_kind(array->dtype);
    if (kind == TARRY__KIND_COMPLEX) {
        double parts[2];
        tarry__cast_run(parts, TARRY_F64, 1, &element, tarry__real_dtype(array->dtype), 1, 2);
        *number = tarry__complex_value(parts[0], parts[1]);
        return NULL;
    }
    *number = (tarry_value){.kind = kind == TARRY__KIND_FLOAT   ? TARRY_VALUE_FLOAT
                                    : kind == TARRY__KIND_BOOL  ? TARRY_VALUE_BOOL
                                    : array->dtype == TARRY_U64 ? TARRY_VALUE_UINT
                                                                : TARRY_VALUE_INT};
    tarry__cast_run(&number->integer, TARRY_I64, 1, &element, array->dtype, 1, 1);
    tarry__cast_run(&number->real, TARRY_F64, 1, &element, array->dtype, 1, 1);
    return NULL;
}

tarry_error *tarry__eval_constant(tarry__eval *eval, tarry_array *array, const char *what,
                                  tarry_value *number) {
    if (array && tarry__is_complex(array->dtype))
        return tarry__bad_dtype("%s must be real, but is %s", what, tarry_dtype_name(array->dtype));
    return read_number(eval, array, what, number);
}

bool tarry__eval_differentiates(const tarry__eval *eval, tarry_array *array) {
    if (!array || !tarry__is_inexact(array->dtype))
        return false;
    tarry__recorder *follower = tarry__recorder_newest(eval->scope, &array, 1);
    tarry__recorder_release(follower);
    return follower;
}

static tarry_error *check_constant(const tarry__eval *eval, tarry_array *array, const char *what) {
    if (!tarry__eval_differentiates(eval, array))
        return NULL;
    return tarry__invalid("%s is read as a number, which would lose its gradient; pass its "
                          "stop_gradient instead",
                          what);
}

tarry_error *tarry__eval_number(tarry__eval *eval, tarry_array *array, const char *what,
                                tarry_value *number) {
    tarry_error *error = check_constant(eval, array, what);
    return error ? error : read_number(eval, array, what, number);
}

tarry_error *tarry__eval_reals(tarry__eval *eval, tarry_array *array, const char *what,
                               double *reals) {
    void *bytes = tarry__eval_scratch(eval, tarry__array_bytes(array));
    tarry_error *error = bytes ? check_constant(eval, array, what) : tarry__no_memory();
    if (!error)
        error = read_array(eval, array, what, bytes);
    if (!error)
        tarry__cast_run(reals, TARRY_F64, 1, bytes, array->dtype, 1, array->size);
    return error;
}

static tarry_error *read_attrs(tarry__eval *eval, tarry_value *attrs) {
    const tarry__graph_node *node = eval->node;
    tarry_array **source = eval->inputs + node->own_input_count;
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < node->attr_count; i++) {
        const tarry_param *param = &node->op->attrs[i];
        attrs[i] = node->attrs[i];
        if (!node->sources[i])
            continue;
        if (param->type == TARRY_PARAM_AXES || param->type == TARRY_PARAM_SHAPE ||
            param->type == TARRY_PARAM_INTS) {
            const int64_t *list = NULL;
            size_t count = 0;
            error = tarry__eval_integers(eval, *source++, param->name, &list, &count);
            attrs[i] = tarry__list_value(list, count);
        } else {
            error = tarry__eval_number(eval, *source++, param->name, &attrs[i]);
        }
    }
    return error;
}

/* An op that waits for its inputs knows nothing of the run's timeout. */
static tarry_error *await_inputs(tarry__eval *eval) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < eval->node->own_input_count; i++) {
        if (eval->inputs[i] && eval->run->timeout != TARRY_FOREVER)
            error = tarry_array_wait_to_read(eval->inputs[i], tarry__graph_run_timeout(eval->run));
    }
    return error;
}

static tarry_error *call_op(tarry__eval *eval, const tarry_value *attrs) {
    const tarry__graph_node *node = eval->node;
    tarry_array *few[TARRY__MAX_OUTPUTS], **results = few;
    if (node->op->flags & TARRY_OP_LIST) {
        size_t count = tarry_invoke_count(eval->scope, node->op, eval->inputs,
                                          node->own_input_count, attrs, node->attr_count);
        if (count != node->output_count)
            return tarry__invalid("%s gives %zu arrays here, but the node has %zu outputs",
                                  node->op->name, count, node->output_count);
        results = eval->outputs;
    }
    if (tarry_invoke(eval->scope, node->op, eval->inputs, node->own_input_count, attrs,
                     node->attr_count, results) &&
        results == few)
        memcpy(eval->outputs, few, node->output_count * sizeof(tarry_array *));
    return NULL;
}

static tarry_error *check_inputs(const tarry__eval *eval) {
    const tarry__graph_node *node = eval->node;
    for (size_t i = 0; !(node->flags & TARRY__GRAPH_NODE_TAKES_HANDLES) && i < node->input_count;
         i++) {
        tarry_array *input = eval->inputs[i];
        if (tarry__is_handle(input))
            return tarry__expect_kind(input, TARRY_GRAPH_TENSOR, node->inputs[i]->name);
        if (input && node->flags & TARRY__GRAPH_NODE_IS_REAL && tarry__is_complex(input->dtype))
            return tarry__bad_dtype("its inputs must be real, but one is %s",
                                    tarry_dtype_name(input->dtype));
    }
    return NULL;
}

static tarry_error *call_node(tarry__eval *eval) {
    const tarry__graph_node *node = eval->node;
    TARRY__ON_DEVICE(eval->scope, tarry__eval_place(eval));
    if (eval->scope->error)
        return NULL;
    if (!node->op)
        return node->fn(eval);
    if (node->op == &tarry__op_shape_of.op && tarry_array_device(eval->inputs[0]) != TARRY_CPU)
        return tarry__eval_shape(eval);
    tarry_error *error = node->op->flags & TARRY_OP_WAITS ? await_inputs(eval) : NULL;
    if (error || node->fn)
        return error ? error : node->fn(eval);
    if (!node->sources)
        return call_op(eval, node->attrs);
    tarry_value attrs[TARRY__MAX_ATTRS];
    error = read_attrs(eval, attrs);
    return error ? error : call_op(eval, attrs);
}

tarry_error *tarry__eval_node(tarry__graph_run *run, const tarry__graph_node *node,
                              bool runs_inline, tarry_array **arrays, const bool *wanted) {
    tarry_scope *scope = run->scope;
    const size_t owned = scope->count, blocks = run->scratch.count;
    tarry__eval eval = {scope, run, node, arrays, arrays + node->input_count, wanted};
    memset(eval.outputs, 0, node->output_count * sizeof(tarry_array *));

    tarry_error *error = tarry__graph_run_proceed(run);
    const tarry__origin *outer = tarry__queuing_origin;
    const uint64_t start = tarry__trace_clock(&scope->engine->trace);
    tarry__queuing_origin = &node->origin;
    scope->is_awaited = runs_inline;
    if (!error && !(error = check_inputs(&eval)))
        error = tarry__graph_run_take_error(run, call_node(&eval));
    scope->is_awaited = false;
    tarry__queuing_origin = outer;
    if (start)
        tarry__trace_span(&scope->engine->trace, node->origin.text, "node", start);

    for (size_t i = 0; i < node->output_count; i++)
        eval.outputs[i] = !error && wanted[i] ? tarry_array_retain(eval.outputs[i]) : NULL;
    for (size_t i = 0; i < node->input_count; i++)
        tarry_array_release(eval.inputs[i]);
    tarry__scope_drop_since(scope, owned, NULL, 0);
    while (run->scratch.count > blocks)
        free(((void **)run->scratch.items)[--run->scratch.count]);
    return error ? tarry__error_wrap(error, "%s", node->origin.text) : NULL;
}
