/* Adding and evaluating a map over sequences. */
#include "graph/control/map.h"

#include "graph/control/attach.h"
#include "graph/control/body.h"
#include "graph/node/handle.h"

static tarry_error *check_lengths(const tarry__eval *eval, size_t length) {
    tarry__graph_value *const *values = eval->node->inputs;
    tarry_error *error = tarry__expect_kind(eval->inputs[0], TARRY_GRAPH_SEQUENCE, values[0]->name);
    for (size_t i = 1; !error && i < eval->node->own_input_count; i++) {
        const tarry_graph_data input = tarry__data_of(eval->inputs[i]);
        if (input.kind == TARRY_GRAPH_ABSENT)
            error = tarry__invalid("'%s' is absent", values[i]->name);
        else if (input.kind == TARRY_GRAPH_SEQUENCE && input.count != length)
            error = tarry__invalid("the sequence '%s' has %zu items, but '%s' has %zu",
                                   values[i]->name, input.count, values[0]->name, length);
    }
    return error;
}

static tarry_error *run_round(tarry__eval *eval, tarry__body *body, size_t round) {
    for (size_t i = 0; i < body->input_count; i++) {
        const tarry_graph_data input = tarry__data_of(eval->inputs[i]);
        body->inputs[i] = tarry_array_retain(input.items ? input.items[round] : input.array);
    }
    tarry_error *error = tarry__graph_run_take_error(eval->run, NULL);
    if (!error && !(error = tarry__graph_run_throttle(eval->run)))
        error = tarry__body_run(body);
    tarry__graph_value *const *values =
        tarry__graph_values(&body->graph->roles[TARRY_GRAPH_OUTPUTS]);
    for (size_t i = 0; !error && i < body->output_count; i++) {
        tarry_array *item = body->outputs[i], *former = eval->outputs[i];
        if (!item || (error = tarry__expect_kind(item, TARRY_GRAPH_TENSOR, values[i]->name)))
            continue;
        eval->outputs[i] = tarry__sequence_insert(eval->scope, former, round, item);
        tarry_scope_drop(eval->scope, former);
        tarry_array_release(item);
        body->outputs[i] = NULL;
    }
    return error ? tarry__error_wrap(error, "item %zu", round) : NULL;
}

static tarry_error *run_map(tarry__eval *eval) {
    const size_t length = tarry__data_of(eval->inputs[0]).count;
    tarry_error *error = check_lengths(eval, length);
    if (error)
        return error;
    tarry__body body;
    error = tarry__body_open(&body, eval, 0, eval->wanted);
    for (size_t i = 0; i < eval->node->output_count; i++)
        eval->outputs[i] = tarry__sequence_create(eval->scope, NULL, 0);
    for (size_t round = 0; !error && round < length; round++)
        error = run_round(eval, &body, round);
    tarry__body_close(&body);
    return error;
}

tarry_error *tarry__graph_add_map(tarry_graph *graph, const tarry__graph_node *links,
                                  tarry_graph *body) {
    tarry__graph_node node = tarry__control_node(links, "map", run_map);
    node.bodies[0] = body;
    return tarry__graph_add_control(graph, &node, 1, node.input_count, node.output_count);
}
