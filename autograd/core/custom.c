/* Calling a function that has a gradient rule of its own.
 *
 * The innermost recorder is kept out of the function, by clones that it does not follow, and is
 * then offered an op whose results are clones of the function's. */
#include "autograd/core/custom.h"

#include <stdlib.h>

#include "autograd/core/rule.h"
#include "engine/base/sized.h"
#include "ndarray/ops/check.h"
#include "ndarray/ops/param.h"
#include "ndarray/ops/scope.h"
#include "ndarray/ops/table.h"

typedef struct {
    tarry__op_row row; /* first, so that the op is the whole */
    tarry__gradient_rule rule;
    _Atomic(const void *) rule_slot;
    atomic_size_t references;
    void (*destroy)(void *data);
    tarry_array *const *values; /* the function's results, during tarry_custom_end */
} custom_op;

void tarry__custom_retain(const tarry_op *op) {
    ((custom_op *)op)->references++;
}

void tarry__custom_release(const tarry_op *op) {
    custom_op *self = (custom_op *)op;
    if (!tarry__drop_reference(&self->references))
        return;
    if (self->destroy)
        self->destroy((void *)self->rule.data);
    free(self);
}

static void clone_all(tarry_scope *scope, tarry_array *const *arrays, size_t count,
                      tarry_array **clones) {
    for (size_t i = 0; i < count; i++)
        clones[i] = tarry_op_clone(scope, arrays[i]);
}

static tarry_error *compose(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **results) {
    (void)inputs;
    const custom_op *self = (const custom_op *)call->op;
    clone_all(scope, self->values, self->row.op.output_count, results);
    return NULL;
}

static custom_op *create(const tarry_custom_gradient *gradient, tarry_array *const *values,
                         size_t count) {
    static const tarry__op_rules rules = {.compose = compose, .flags = TARRY__MIXES_DEVICES};
    static const tarry_param inputs = {
        .name = "inputs", .type = TARRY_PARAM_ARRAYS, .flags = TARRY__PARAM_DTYPES};
    const uint8_t all = TARRY__SAVES_INPUTS | TARRY__SAVES_OUTPUTS;
    custom_op *self = malloc(sizeof *self);
    if (self)
        *self = (custom_op){.row = {{.name = "a custom function",
                                     .inputs = &inputs,
                                     .input_count = 1,
                                     .output_count = count},
                                    .rules = &rules,
                                    .gradient_rule = &self->rule_slot},
                            .rule = {.fn = gradient->rule,
                                     .saves = {all, all, all},
                                     .data = gradient->data,
                                     .is_custom = true},
                            .rule_slot = &self->rule,
                            .references = 1,
                            .destroy = gradient->destroy,
                            .values = values};
    return self;
}

static bool check_lists(tarry_scope *scope, const void *given, const void *room, size_t count,
                        const char *function) {
    if (!scope || scope->error)
        return false;
    return tarry__scope_check(scope, count > 0 && !(given && room)
                                         ? tarry__invalid("%s: a list of arrays is NULL", function)
                                         : tarry__engine_check(scope->engine, function));
}

bool tarry_custom_begin(tarry_scope *scope, tarry_array *const *inputs, size_t count,
                        tarry_array **detached) {
    if (!check_lists(scope, inputs, detached, count, __func__))
        return false;
    tarry__recorder *outer = scope->inner,
                    *innermost = tarry__recorder_newest(scope, inputs, count);
    scope->inner = innermost ? innermost : outer;
    clone_all(scope, inputs, count, detached);
    scope->inner = outer;
    tarry__recorder_release(innermost);
    return !scope->error;
}

static void offer_to(tarry__recorder *recorder, tarry_scope *scope, const tarry_op *op,
                     tarry_array *const *inputs, size_t input_count, tarry_array **outputs) {
    tarry__call_frame frame;
    tarry_error *error =
        tarry__call_open(&frame, scope->engine, op, NULL, inputs, input_count, NULL, 0);
    if (!error)
        tarry__call_default_to(&frame.call, scope->device);
    bool done = tarry__scope_check(scope, tarry__call_blame(&frame.call, error)) &&
                recorder->kind->record(recorder, scope, &frame.call);
    for (size_t i = 0; done && i < op->output_count; i++)
        outputs[i] = frame.call.results[i];
    tarry__call_close(&frame);
}

static void attach(tarry_scope *scope, const custom_op *op, tarry_array *const *inputs,
                   size_t input_count, tarry_array **outputs) {
    size_t count = op->row.op.output_count;
    tarry__recorder *innermost = tarry__recorder_newest(scope, inputs, input_count);
    tarry__recorder *inside = tarry__recorder_newest(scope, op->values, count);
    if (!innermost)
        clone_all(scope, op->values, count, outputs);
    else if (inside && inside->level >= innermost->level)
        tarry__scope_check(
            scope,
            tarry__invalid("a function with a custom gradient uses a recorded array that is not "
                           "among its inputs; pass it in, or use its stop_gradient"));
    else
        offer_to(innermost, scope, &op->row.op, inputs, input_count, outputs);
    tarry__recorder_release(innermost);
    tarry__recorder_release(inside);
}

static bool read_gradient(tarry_scope *scope, tarry_custom_gradient *gradient,
                          const tarry_custom_gradient *given) {
    tarry_error *error =
        tarry__sized_read(gradient, sizeof *gradient, given, "tarry_custom_gradient");
    if (error)
        *gradient = (tarry_custom_gradient){0};
    else if (!gradient->rule)
        error = tarry__invalid("a custom gradient needs its rule");
    if (scope)
        return tarry__scope_check(scope, error);
    tarry_error_release(error);
    return false;
}

bool tarry_custom_end(tarry_scope *scope, const tarry_custom_gradient *given,
                      tarry_array *const *inputs, size_t input_count, tarry_array *const *values,
                      size_t value_count, tarry_array **outputs) {
    tarry_custom_gradient gradient;
    custom_op *op = NULL;
    if (read_gradient(scope, &gradient, given) &&
        check_lists(scope, inputs, inputs, input_count, __func__) &&
        check_lists(scope, values, outputs, value_count, __func__) &&
        !(op = create(&gradient, values, value_count)))
        tarry__scope_check(scope, tarry__no_memory());
    if (!op) {
        if (gradient.destroy)
            gradient.destroy(gradient.data);
        return false;
    }
    attach(scope, op, inputs, input_count, outputs);
    tarry__custom_release(&op->row.op);
    return !scope->error;
}

/* Each call takes one recorder out, so it goes as deep as there are levels. */
bool tarry_custom_call(tarry_scope *scope, tarry_custom_fn fn, tarry_rule_fn rule, void *data,
                       tarry_array *const *inputs, size_t input_count, tarry_array **outputs,
                       size_t output_count) {
    if (!check_lists(scope, inputs, inputs, input_count, __func__) ||
        !check_lists(scope, outputs, outputs, output_count, __func__))
        return false;
    if (!fn || !rule)
        return tarry__scope_check(scope, tarry__null_argument(fn ? "rule" : "fn"));
    tarry__recorder *innermost = tarry__recorder_newest(scope, inputs, input_count);
    tarry__recorder_release(innermost);
    if (!innermost)
        return tarry__scope_check(scope, fn(scope, inputs, outputs, data)) && !scope->error;

    tarry_array **detached = calloc(input_count + output_count, sizeof(tarry_array *));
    if (!detached)
        return tarry__scope_check(scope, tarry__no_memory());
    tarry_array **values = detached + input_count;
    tarry_custom_gradient gradient = {sizeof gradient, rule, data, NULL};
    bool done =
        tarry_custom_begin(scope, inputs, input_count, detached) &&
        tarry_custom_call(scope, fn, rule, data, detached, input_count, values, output_count) &&
        tarry_custom_end(scope, &gradient, inputs, input_count, values, output_count, outputs);
    free(detached);
    return done;
}
