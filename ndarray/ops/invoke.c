#include "ndarray/ops/invoke.h"

#include <stdlib.h>

#include "engine/base/floats.h"
#include "ndarray/core/host_data.h"
#include "ndarray/core/synchronous.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/recorder.h"
#include "ndarray/plan/host_copy.h"
#include "ndarray/plan/launch.h"
#include "ndarray/plan/quick.h"

enum {
    FEW_OPERANDS = 8,
    MAX_ARRAYS = 1 << 24 /* in a list of inputs or of results */
};

/* A call that has been checked against the table. Its operands are its inputs, then its outputs. */
typedef struct {
    tarry_engine *engine;
    const tarry__op_row *row;
    tarry__call call;
    tarry_array **arrays; /* NULL for an input that was left out */
    tarry__view *views;
    tarry_value attrs[TARRY__MAX_ATTRS];
    tarry_array *few_arrays[FEW_OPERANDS];
    tarry__view few_views[FEW_OPERANDS];
} invocation;

static bool is_variadic(const tarry_op *op) {
    return op->input_count == 1 && op->inputs[0].type == TARRY_PARAM_ARRAYS;
}

static tarry_error *check_engine(const invocation *self, const tarry_array *array,
                                 const char *name) {
    if (tarry__array_engine(array) == self->engine)
        return NULL;
    return tarry__engine_mismatch(tarry__array_engine(array), name, "the array");
}

static tarry_error *read_inputs(invocation *self, tarry_array *const *inputs, size_t given) {
    const tarry_op *op = &self->row->op;
    for (size_t i = 0; i < self->call.input_count; i++) {
        const tarry_param *param = &op->inputs[is_variadic(op) ? 0 : i];
        tarry_array *array = inputs && i < given ? inputs[i] : NULL;
        if (!array && is_variadic(op))
            return tarry__invalid("%s[%zu] is NULL", param->name, i);
        if (!array && !(param->flags & TARRY_PARAM_OPTIONAL))
            return tarry__invalid("%s is %s", param->name, i < given ? "NULL" : "missing");
        tarry_error *error = array ? check_engine(self, array, param->name) : NULL;
        if (error)
            return error;
        self->arrays[i] = array;
        self->views[i] = array ? tarry__array_describe(array, NULL) : (tarry__view){0};
    }
    return NULL;
}

static tarry_error *check_input_count(const tarry_op *op, tarry_array *const *inputs,
                                      size_t given) {
    if (given > 0 && !inputs)
        return tarry__invalid("inputs is NULL");
    if (is_variadic(op) && given == 0 && !(op->inputs->flags & TARRY_PARAM_UNPACKED))
        return tarry__invalid("needs at least one array");
    if (is_variadic(op) && given > MAX_ARRAYS)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu arrays are more than the limit of %d", given,
                             MAX_ARRAYS);
    if (!is_variadic(op) && given > op->input_count)
        return tarry__invalid("takes %zu inputs, but got %zu", op->input_count, given);
    return NULL;
}

static tarry_error *make_room(invocation *self, size_t operands) {
    if (operands <= FEW_OPERANDS)
        return NULL;
    tarry__view *many = malloc(operands * (sizeof(tarry__view) + sizeof(tarry_array *)));
    if (!many)
        return tarry__no_memory();
    self->views = many;
    self->arrays = (tarry_array **)(many + operands);
    return NULL;
}

/* Whether it fails or not, `end` follows. */
static tarry_error *begin(invocation *self, tarry_engine *engine, const tarry__op_row *row,
                          tarry_array *const *inputs, size_t given, const tarry_value *attrs,
                          size_t attr_count) {
    const tarry_op *op = &row->op;
    size_t count = is_variadic(op) ? given : op->input_count;
    self->engine = engine;
    self->row = row;
    self->arrays = self->few_arrays;
    self->views = self->few_views;
    tarry_error *error = check_input_count(op, inputs, given);
    if (!error)
        error = make_room(self, count + op->output_count);
    if (error)
        return error;
    self->call = (tarry__call){
        .rules = row->rules, .attrs = self->attrs, .inputs = self->views, .input_count = count};
    error = read_inputs(self, inputs, given);
    return error ? error : tarry__attrs_resolve(self->attrs, op, attrs, attr_count);
}

static tarry_error *end(invocation *self, tarry_error *error) {
    if (self->views != self->few_views)
        free(self->views);
    return error ? tarry__error_wrap(error, "%s", self->row->op.name) : NULL;
}

static tarry_error *check_destination(const invocation *self, const tarry_array *to,
                                      const tarry__layout *result) {
    tarry_error *error = check_engine(self, to, "to");
    if (!error)
        error = tarry__array_check_writable(to);
    if (error)
        return error;
    bool fits = self->row->rules->flags & TARRY__ELEMENTWISE
                    ? tarry__broadcasts_to(to->shape, to->ndim, result->shape, result->ndim)
                    : TARRY__SAME_SHAPE(to, result);
    if (!fits)
        return tarry__invalid("a result of shape %s does not fit a destination of shape %s",
                              TARRY__SHAPE(result), TARRY__SHAPE(to));
    if (tarry__dtype_kind(to->dtype) < tarry__dtype_kind(result->dtype))
        return tarry__bad_dtype("a result of dtype %s does not fit a destination of dtype %s",
                                tarry_dtype_name(result->dtype), tarry_dtype_name(to->dtype));
    size_t bytes = 0;
    return tarry__check_shape(result->dtype, result->shape, result->ndim, &bytes);
}

/* The destination comes first, so that its failure is the one that is given. */
static inline tarry_error *for_each_operand(const invocation *self, const tarry_array *to,
                                            tarry_error *(*step)(tarry__chunk *chunk)) {
    tarry_error *error = to ? step(to->chunk) : NULL;
    for (size_t i = 0; !error && i < self->call.input_count; i++)
        error = self->arrays[i] ? step(self->arrays[i]->chunk) : NULL;
    return error;
}

static tarry_error *compute(invocation *self, tarry_array *to, unsigned how,
                            tarry_array **results) {
    size_t count = self->row->op.output_count;
    tarry_array **outputs = self->arrays + self->call.input_count;
    tarry__layout layouts[TARRY__MAX_OUTPUTS];
    tarry_error *error = self->row->rules->infer(&self->call, layouts);
    if (!error)
        error = for_each_operand(self, to, tarry__synchronous_check);
    if (error)
        return error;

    size_t made = 0;
    if (to) {
        error = check_destination(self, to, layouts);
        outputs[0] = to;
    }
    while (!to && !error && made < count) {
        error = tarry__array_create(self->engine, layouts[made].dtype, layouts[made].shape,
                                    layouts[made].ndim, &outputs[made]);
        made += !error;
    }
    if (!error && self->row->rules->indexing)
        error = tarry__host_data_check(&self->call, self->arrays);
    how |= to ? TARRY__LAUNCH_INTO : 0;
    if (!error && !tarry__host_copy_launch(self->row, &self->call, self->arrays, self->views,
                                           layouts, how, &error))
        error = tarry__launch(self->engine, self->row, self->arrays, self->views,
                              self->call.input_count, self->attrs, layouts[0].dtype, how);
    if (!error)
        error = for_each_operand(self, to, tarry__synchronous_wait);
    for (size_t i = 0; i < made; i++) {
        if (error)
            tarry_array_release(outputs[i]);
        else
            results[i] = outputs[i];
    }
    return error;
}

static tarry_error *make_view(invocation *self, tarry_array *base, tarry_array **result) {
    tarry__layout layout;
    tarry__array_layout(base, &layout);
    tarry_error *error = self->row->rules->view(&self->call, &layout);
    return error ? error : tarry__array_view(base, &layout, result);
}

static tarry_error *invoke(tarry_engine *engine, const tarry__request *request, unsigned how) {
    const tarry__op_row *row = (const tarry__op_row *)request->op;
    invocation self;
    tarry_error *error = begin(&self, engine, row, request->inputs, request->input_count,
                               request->attrs, request->attr_count);
    if (!error)
        error = row->rules->view ? make_view(&self, request->inputs[0], request->outputs)
                                 : compute(&self, request->to, how, request->outputs);
    return end(&self, error);
}

tarry_error *tarry__invoke(tarry_engine *engine, const tarry__op_row *row, tarry_array *to,
                           tarry_array *const *inputs, size_t input_count, const tarry_value *attrs,
                           size_t attr_count, tarry_array **results) {
    TARRY__DEFAULT_FLOATS;
    return invoke(engine,
                  &(tarry__request){&row->op, to, inputs, input_count, attrs, attr_count, results},
                  0);
}

static tarry_error *compose(tarry_scope *scope, const tarry__op_row *row,
                            tarry_array *const *inputs, size_t input_count,
                            const tarry_value *attrs, size_t attr_count, tarry_array **results,
                            size_t result_count) {
    size_t owned_before = scope->count;
    invocation self;
    tarry_error *error = begin(&self, scope->engine, row, inputs, input_count, attrs, attr_count);
    bool was_composing = scope->is_composing;
    scope->is_composing = true;
    if (!error)
        error = row->rules->compose(&self.call, scope, self.arrays, results);
    scope->is_composing = was_composing;
    if (scope->error) {
        tarry_error_release(error);
        error = scope->error;
        scope->error = NULL;
    }
    tarry__scope_drop_since(scope, owned_before, results, error ? 0 : result_count);
    return end(&self, error);
}

static bool may_invoke(tarry_scope *scope, const tarry_op *op) {
    if (!scope || scope->error)
        return false;
    if (op)
        return tarry__scope_check(scope, tarry__engine_check(scope->engine, op->name));
    tarry__scope_check(scope, tarry__invalid("tarry_invoke: op is NULL"));
    return false;
}

bool tarry__perform(tarry_scope *scope, const tarry__request *request) {
    const tarry__op_row *row = (const tarry__op_row *)request->op;
    size_t count = request->to ? 0 : row->op.output_count;
    if (row->rules->compose)
        return tarry__scope_check(scope, compose(scope, row, request->inputs, request->input_count,
                                                 request->attrs, request->attr_count,
                                                 request->outputs, count));
    tarry_error *error = tarry__scope_reserve(scope, count);
    /* An op that recorders have seen gets its chance of the short way only here. */
    bool is_done = !error && scope->inner && count == 1 && request->attr_count == 0 &&
                   (*request->outputs = tarry__run_quickly(scope->engine, row, request->inputs,
                                                           request->input_count));
    if (!error && !is_done)
        error = invoke(scope->engine, request,
                       (scope->is_eager ? TARRY__LAUNCH_EAGER : 0) |
                           (scope->is_composing ? TARRY__LAUNCH_STEP : 0));
    for (size_t i = 0; !error && i < count; i++)
        tarry__scope_own(scope, request->outputs[i]);
    return tarry__scope_check(scope, error);
}

size_t tarry_invoke_count(tarry_scope *scope, const tarry_op *op, tarry_array *const *inputs,
                          size_t input_count, const tarry_value *attrs, size_t attr_count) {
    TARRY__DEFAULT_FLOATS;
    if (!may_invoke(scope, op))
        return 0;
    if (!(op->flags & TARRY_OP_LIST))
        return op->output_count;
    const tarry__op_row *row = (const tarry__op_row *)op;
    size_t count = 0;
    invocation self;
    tarry_error *error = begin(&self, scope->engine, row, inputs, input_count, attrs, attr_count);
    if (!error)
        error = row->rules->count(&self.call, &count);
    if (!error && count > MAX_ARRAYS)
        error = tarry__errorf(TARRY_ERR_LIMIT, "%zu results are more than the limit of %d", count,
                              MAX_ARRAYS);
    return tarry__scope_check(scope, end(&self, error)) ? count : 0;
}

static bool invoke_for_list(tarry_scope *scope, const tarry_op *op, tarry_array *const *inputs,
                            size_t input_count, const tarry_value *attrs, size_t attr_count,
                            tarry_array **outputs) {
    size_t count = tarry_invoke_count(scope, op, inputs, input_count, attrs, attr_count);
    if (count == 0)
        return scope && !scope->error;
    if (!outputs)
        return tarry__scope_check(scope, tarry__invalid("%s: outputs is NULL", op->name));
    tarry_array **results = calloc(count, sizeof(tarry_array *));
    if (!results)
        return tarry__scope_check(scope, tarry__no_memory());
    bool done = tarry__scope_check(scope, compose(scope, (const tarry__op_row *)op, inputs,
                                                  input_count, attrs, attr_count, results, count));
    for (size_t i = 0; done && i < count; i++)
        outputs[i] = results[i];
    free(results);
    return done;
}

static bool invoke_quickly(tarry_scope *scope, const tarry_op *op, tarry_array *const *inputs,
                           size_t input_count, tarry_array **output) {
    if (!scope || scope->error || scope->recorder || scope->count == scope->capacity ||
        !scope->engine || tarry__engine_status(scope->engine) != TARRY__ENGINE_OPEN || !output)
        return false;
    for (size_t i = 0; inputs && i < input_count && i < 2; i++) {
        if (inputs[i] && tarry__may_be_followed(inputs[i]->chunk))
            return false;
    }
    tarry_array *result =
        tarry__run_quickly(scope->engine, (const tarry__op_row *)op, inputs, input_count);
    if (result)
        *output = tarry__scope_own(scope, result);
    return result;
}

bool tarry_invoke(tarry_scope *scope, const tarry_op *op, tarry_array *const *inputs,
                  size_t input_count, const tarry_value *attrs, size_t attr_count,
                  tarry_array **outputs) {
    TARRY__DEFAULT_FLOATS;
    if (op && (op->flags & TARRY_OP_ELEMENTWISE) && attr_count == 0 &&
        invoke_quickly(scope, op, inputs, input_count, outputs))
        return true;
    if (op && op->flags & TARRY_OP_LIST)
        return invoke_for_list(scope, op, inputs, input_count, attrs, attr_count, outputs);
    /* The outputs are set last, since they may share their room with the inputs. */
    tarry_array *results[TARRY__MAX_OUTPUTS] = {0};
    bool done = may_invoke(scope, op) &&
                tarry__scope_check(
                    scope, outputs ? NULL : tarry__invalid("%s: outputs is NULL", op->name)) &&
                tarry__dispatch(scope, &(tarry__request){op, NULL, inputs, input_count, attrs,
                                                         attr_count, results});
    for (size_t i = 0; op && outputs && i < op->output_count; i++)
        outputs[i] = done ? results[i] : NULL;
    return done;
}

bool tarry_invoke_into(tarry_scope *scope, const tarry_op *op, tarry_array *to,
                       tarry_array *const *inputs, size_t input_count, const tarry_value *attrs,
                       size_t attr_count) {
    TARRY__DEFAULT_FLOATS;
    if (!may_invoke(scope, op))
        return false;
    if (!to)
        return tarry__scope_check(scope, tarry__invalid("%s: the destination is NULL", op->name));
    if (!(op->flags & TARRY_OP_INTO))
        return tarry__scope_check(scope,
                                  tarry__invalid("%s: this op takes no destination", op->name));
    return tarry__dispatch(scope,
                           &(tarry__request){op, to, inputs, input_count, attrs, attr_count, NULL});
}

tarry_error *tarry_array_copy(tarry_array *to, tarry_array *from) {
    if (!to || !from)
        return tarry__null_argument(to ? "from" : "to");
    tarry_error *error = tarry__array_check(to, __func__);
    if (error)
        return error;
    if (to->dtype != from->dtype)
        return tarry__bad_dtype("%s: cannot copy %s to %s; use astype", __func__,
                                tarry_dtype_name(from->dtype), tarry_dtype_name(to->dtype));
    if (!tarry_array_is_recorded(to) && !tarry_array_is_recorded(from))
        return tarry__invoke(tarry__array_engine(to), &tarry__op_copy, to, &from, 1, NULL, 0, NULL);
    tarry_scope *scope = tarry_scope_open(tarry__array_engine(to));
    tarry_invoke_into(scope, &tarry__op_copy.op, to, &from, 1, NULL, 0);
    return tarry_scope_close(scope);
}
