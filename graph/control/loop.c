/* Adding and evaluating a Loop or a Scan.
 *
 * Between rounds, the states' only references are the body's inputs. So each is released at its
 * last use in the next round, like any other value. */
#include "graph/control/loop.h"

#include <inttypes.h>
#include <string.h>
#include <tarry/ops.h>

#include "graph/control/attach.h"
#include "graph/control/body.h"
#include "graph/control/stacker.h"
#include "graph/node/eval.h"
#include "graph/node/handle.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/scope.h"

/* Of a loop and of its body, these come before the states. */
enum {
    LIMIT_INPUT,
    ROUND_INPUT = LIMIT_INPUT,
    CONDITION_INPUT,
    LOOP_INPUTS
};

typedef struct {
    tarry__eval *eval;
    tarry__body body;
    size_t first_input, first_output; /* where the states begin, in the body */
    size_t state_count, item_count;
    tarry__stacker *stackers;
} rounds;

/* Whether it fails or not, `finish` follows. */
static tarry_error *begin(rounds *self) {
    tarry__eval *eval = self->eval;
    const size_t item_count = eval->node->output_count - self->state_count;
    const size_t first_item = self->first_output + self->state_count;
    bool *wanted = tarry__eval_scratch(eval, first_item + item_count);
    self->stackers = tarry__eval_scratch(eval, item_count * sizeof *self->stackers);
    if (!wanted || !self->stackers)
        return tarry__no_memory();
    self->item_count = item_count;
    memset(self->stackers, 0, item_count * sizeof *self->stackers);
    for (size_t i = 0; i < first_item + item_count; i++)
        wanted[i] = i < first_item || eval->wanted[i - self->first_output];

    tarry_error *error = tarry__body_open(&self->body, eval, 0, wanted);
    for (size_t i = self->first_input; !error && i < self->first_input + self->state_count; i++) {
        self->body.inputs[i] = eval->inputs[i];
        eval->inputs[i] = NULL;
    }
    return error;
}

static const tarry__graph_value *item_value(const rounds *self, size_t item) {
    return tarry__graph_values(
        &self->body.graph
             ->roles[TARRY_GRAPH_OUTPUTS])[self->first_output + self->state_count + item];
}

static tarry_array *take(tarry_array **reference) {
    tarry_array *array = *reference;
    *reference = NULL;
    return array;
}

/* Makes an array of the scope the body's input. After an error there is none. */
static void feed(rounds *self, size_t index, tarry_array *made) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no round follows a failed `begin` */
    self->body.inputs[index] = tarry_array_retain(made);
    tarry_scope_drop(self->eval->scope, made);
}

static tarry_error *run_round(rounds *self, int64_t round) {
    tarry__body *body = &self->body;
    tarry_error *error = tarry__graph_run_take_error(body->run, NULL);
    if (!error && !(error = tarry__graph_run_throttle(body->run)))
        error = tarry__body_run(body);
    tarry_array **outputs = body->outputs + self->first_output;
    for (size_t i = 0; !error && i < self->state_count; i++)
        body->inputs[self->first_input + i] = take(&outputs[i]);
    for (size_t i = 0; !error && i < self->item_count; i++) {
        tarry_array *item = take(&outputs[self->state_count + i]);
        if (item)
            error = tarry__stacker_add(&self->stackers[i], self->eval->scope, item,
                                       item_value(self, i));
    }
    return error ? tarry__error_wrap(error, "round %" PRId64, round) : NULL;
}

static tarry_error *finish(rounds *self, tarry_error *error) {
    tarry__eval *eval = self->eval;
    for (size_t i = 0; !error && i < self->state_count; i++)
        tarry__eval_adopt(eval, i, &self->body.inputs[self->first_input + i]);
    for (size_t i = 0; i < self->item_count; i++) {
        if (!error && eval->wanted[self->state_count + i])
            eval->outputs[self->state_count + i] =
                tarry__stacker_finish(&self->stackers[i], eval->scope, item_value(self, i));
        tarry__stacker_free(&self->stackers[i]);
    }
    tarry__body_close(&self->body);
    return error;
}

/* A number as the body's input, which some models declare as a vector of one. */
static void feed_number(rounds *self, size_t index, tarry_value number, tarry_dtype dtype) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *scalar = tarry_scope_value(scope, &number, dtype);
    if (tarry__graph_value_type(tarry__graph_values(&self->body.graph->body_feeds)[index]).ndim !=
        1) {
        feed(self, index, scalar);
        return;
    }
    feed(self, index, tarry_op_expand_dims(scope, scalar, 0));
    tarry_scope_drop(scope, scalar);
}

static tarry_error *read_limit(tarry__eval *eval, int64_t *limit) {
    tarry_array *array = eval->inputs[LIMIT_INPUT];
    const int64_t *integers = &(int64_t){INT64_MAX};
    size_t count = 1;
    tarry_error *error =
        array ? tarry__eval_integers(eval, array, "the limit", &integers, &count) : NULL;
    if (!error && count != 1)
        error = tarry__invalid("the limit must have one element, but has the shape %s",
                               TARRY__SHAPE(array));
    *limit = error ? 0 : integers[0];
    return error;
}

static tarry_error *repeat(tarry__eval *eval, bool heeds_condition) {
    rounds self = {.eval = eval,
                   .first_input = LOOP_INPUTS,
                   .first_output = 1,
                   .state_count = eval->node->state_count};
    int64_t limit = 0;
    tarry_error *error = read_limit(eval, &limit);
    if (error || (error = begin(&self)))
        return finish(&self, error);

    tarry_array **condition = &self.body.inputs[CONDITION_INPUT];
    if (eval->inputs[CONDITION_INPUT])
        *condition = take(&eval->inputs[CONDITION_INPUT]);
    else
        feed_number(&self, CONDITION_INPUT, tarry__bool_value(true), TARRY_BOOL);
    for (int64_t round = 0; !error && round < limit; round++) {
        tarry_value holds = tarry__float_value(1);
        if (heeds_condition)
            error = tarry__eval_constant(eval, *condition, "the condition", &holds);
        if (error || holds.real == 0)
            break;
        feed_number(&self, ROUND_INPUT, tarry__int_value(round), TARRY_I64);
        if (!(error = run_round(&self, round)))
            *condition = take(&self.body.outputs[0]);
    }
    return finish(&self, error);
}

static tarry_error *run_loop(tarry__eval *eval) {
    return repeat(eval, true);
}

static tarry_error *run_counted_loop(tarry__eval *eval) {
    return repeat(eval, false);
}

static tarry_error *measure(tarry_array *const *sequences, tarry__graph_value *const *values,
                            size_t count, int64_t *length) {
    for (size_t i = 0; i < count; i++) {
        if (tarry__is_handle(sequences[i]))
            return tarry__expect_kind(sequences[i], TARRY_GRAPH_TENSOR, values[i]->name);
        if (sequences[i]->ndim == 0)
            return tarry__invalid("the sequence '%s' has no axis", values[i]->name);
        if (sequences[i]->shape[0] != sequences[0]->shape[0])
            return tarry__invalid("the sequence '%s' has %" PRId64 " items, but '%s' has %" PRId64,
                                  values[i]->name, sequences[i]->shape[0], values[0]->name,
                                  sequences[0]->shape[0]);
    }
    *length = sequences[0]->shape[0];
    return NULL;
}

static tarry_error *run_scan(tarry__eval *eval) {
    const tarry__graph_node *node = eval->node;
    rounds self = {.eval = eval, .state_count = node->state_count};
    int64_t length = 0;
    tarry_error *error = measure(eval->inputs + self.state_count, node->inputs + self.state_count,
                                 node->own_input_count - self.state_count, &length);
    if (!error)
        error = begin(&self);
    for (int64_t round = 0; !error && round < length; round++) {
        const int64_t key[] = {TARRY_INDEX_INTEGER, round};
        for (size_t i = self.state_count; i < node->own_input_count; i++)
            feed(&self, i, tarry_op_index(eval->scope, eval->inputs[i], key, 2));
        error = run_round(&self, round);
    }
    return finish(&self, error);
}

static tarry_error *check_states(const tarry__graph_node *links, size_t first, size_t state_count) {
    for (size_t i = first; i < links->input_count; i++) {
        if (!links->inputs[i])
            return tarry__invalid("input %zu is missing", i);
    }
    if (links->output_count < state_count)
        return tarry__invalid("has %zu states, but only %zu outputs", state_count,
                              links->output_count);
    return NULL;
}

tarry_error *tarry__graph_add_loop(tarry_graph *graph, const tarry__graph_node *links,
                                   tarry_graph *body, bool starts_true) {
    if (links->input_count < LOOP_INPUTS)
        return tarry__invalid("needs two inputs or more: a limit, a condition, and any states");
    const bool has_condition = starts_true || links->inputs[CONDITION_INPUT];
    if (!links->inputs[LIMIT_INPUT] && !has_condition)
        return tarry__invalid("has neither a limit nor a condition, so it would never end");
    tarry_error *error = check_states(links, LOOP_INPUTS, links->input_count - LOOP_INPUTS);
    if (error)
        return error;
    tarry__graph_node node =
        tarry__control_node(links, "loop", has_condition ? run_loop : run_counted_loop);
    node.bodies[0] = body;
    node.state_count = links->input_count - LOOP_INPUTS;
    return tarry__graph_add_control(graph, &node, 1, node.input_count, 1 + node.output_count);
}

tarry_error *tarry__graph_add_scan(tarry_graph *graph, const tarry__graph_node *links,
                                   tarry_graph *body, size_t sequence_count) {
    if (sequence_count == 0 || sequence_count > links->input_count)
        return tarry__invalid("needs from 1 to %zu sequences, but has %zu", links->input_count,
                              sequence_count);
    const size_t state_count = links->input_count - sequence_count;
    tarry_error *error = check_states(links, 0, state_count);
    if (error)
        return error;
    tarry__graph_node node = tarry__control_node(links, "scan", run_scan);
    node.bodies[0] = body;
    node.state_count = state_count;
    return tarry__graph_add_control(graph, &node, 1, node.input_count, node.output_count);
}
