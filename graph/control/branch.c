/* Adding and evaluating an If. */
#include "graph/control/branch.h"

#include "graph/control/attach.h"
#include "graph/control/body.h"
#include "graph/node/eval.h"

static tarry_error *run_if(tarry__eval *eval) {
    tarry_value condition;
    tarry_error *error = tarry__eval_constant(eval, eval->inputs[0], "the condition", &condition);
    if (error)
        return error;
    tarry__body body;
    error = tarry__body_open(&body, eval, condition.real == 0, eval->wanted);
    if (!error)
        error = tarry__body_run(&body);
    for (size_t i = 0; !error && i < body.output_count; i++)
        tarry__eval_adopt(eval, i, &body.outputs[i]);
    tarry__body_close(&body);
    return error;
}

tarry_error *tarry__graph_add_if(tarry_graph *graph, const tarry__graph_node *links,
                                 tarry_graph *then_body, tarry_graph *else_body) {
    if (links->input_count != 1 || !links->inputs[0])
        return tarry__invalid("needs one input, the condition");
    tarry__graph_node node = tarry__control_node(links, "if", run_if);
    node.bodies[0] = then_body;
    node.bodies[1] = else_body;
    return tarry__graph_add_control(graph, &node, 2, 0, node.output_count);
}
