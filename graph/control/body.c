/* Planning a body, feeding it and taking its outputs. */
#include "graph/control/body.h"

#include <string.h>

#include "graph/control/attach.h"
#include "graph/core/planner.h"
#include "graph/node/eval.h"
#include "graph/node/handle.h"
#include "graph/plan/execute.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

tarry_error *tarry__body_open(tarry__body *body, tarry__eval *eval, size_t index,
                              const bool *wanted) {
    const tarry__graph_node *node = eval->node;
    tarry_graph *graph = node->bodies[index];
    const tarry__growable *outputs = &graph->roles[TARRY_GRAPH_OUTPUTS];
    const size_t feed_count = graph->body_feeds.count;
    const size_t size = (feed_count + 3 * outputs->count) * sizeof(void *);
    *body = (tarry__body){.run = eval->run, .graph = graph, .wanted = wanted};
    if (!(body->inputs = tarry__eval_scratch(eval, size)))
        return tarry__no_memory();
    memset(body->inputs, 0, size);
    body->input_count = tarry__body_input_count(graph);
    body->output_count = outputs->count;
    body->outputs = body->inputs + feed_count;
    body->results = body->outputs + outputs->count;
    body->captures = eval->inputs + node->own_input_count;
    if (index > 0)
        body->captures +=
            node->bodies[0]->body_feeds.count - tarry__body_input_count(node->bodies[0]);

    tarry__graph_value **requested = (tarry__graph_value **)(body->results + outputs->count);
    tarry__graph_plan_key key = {graph->body_feeds.items, feed_count,       requested, 0,
                                 eval->run->is_taped,     eval->run->device};
    for (size_t i = 0; i < outputs->count; i++) {
        if (wanted[i])
            requested[key.output_count++] = tarry__graph_values(outputs)[i];
    }
    return tarry__graph_plan_get(graph, &key, eval->run, &body->plan);
}

tarry_error *tarry__body_run(tarry__body *body) {
    tarry_error *error = tarry__graph_run_proceed(body->run);
    for (size_t i = 0; !error && i < body->input_count; i++) {
        const tarry__graph_value *input = tarry__graph_values(&body->graph->body_feeds)[i];
        tarry__type type = {.dtype = tarry__graph_value_type(input).dtype, .ndim = TARRY_ANY_NDIM};
        if (!tarry__is_handle(body->inputs[i]))
            error = tarry__type_check(&type, body->inputs[i], input->name);
    }
    if (error)
        return error;
    for (size_t i = body->input_count; i < body->graph->body_feeds.count; i++)
        body->inputs[i] = tarry_array_retain(body->captures[i - body->input_count]);
    error = tarry__graph_plan_execute(body->run, body->plan, body->inputs, body->results);
    for (size_t i = 0, next = 0; !error && i < body->output_count; i++)
        body->outputs[i] = body->wanted[i] ? body->results[next++] : NULL;
    return error;
}

void tarry__body_close(tarry__body *body) {
    for (size_t i = 0; i < body->input_count; i++)
        tarry_array_release(body->inputs[i]);
    for (size_t i = 0; i < body->output_count; i++)
        tarry_array_release(body->outputs[i]);
    tarry__graph_plan_release(body->plan);
}

/* An array has one place in one scope, and this one may be a feed that some scope owns. So the
 * scope gets a new view of the whole. */
void tarry__eval_adopt(tarry__eval *eval, size_t index, tarry_array **reference) {
    if (tarry__is_handle(*reference) && eval->wanted[index]) {
        eval->outputs[index] = tarry__handle_share(eval->scope, *reference);
    } else if (*reference && eval->wanted[index]) {
        tarry__layout layout;
        tarry__array_layout(*reference, &layout);
        eval->outputs[index] = tarry__compose_view(eval->scope, *reference, &layout);
    }
    tarry_array_release(*reference);
    *reference = NULL;
}
