/* The ops on optionals, and Identity, which takes values of every kind. */
#include "graph/node/handle.h"
#include "graph/onnx/ops/evaluate.h"

static bool is_there(const tarry__eval *eval) {
    return eval->inputs[0] && tarry__data_of(eval->inputs[0]).kind != TARRY_GRAPH_ABSENT;
}

static tarry_error *wrap(tarry__eval *eval) {
    return tarry__eval_give(eval,
                            eval->inputs[0] ? eval->inputs[0] : tarry__handle_absent(eval->scope));
}

static tarry_error *has_element(tarry__eval *eval) {
    return tarry__eval_give(eval, tarry_scope_scalar(eval->scope, is_there(eval), TARRY_BOOL));
}

static tarry_error *get_element(tarry__eval *eval) {
    return is_there(eval) ? tarry__eval_pass_on(eval)
                          : tarry__invalid("'%s' is absent", eval->node->inputs[0]->name);
}

static void lower_any_kind(tarry__lowering *self) {
    tarry__lowering_add(self, (tarry__graph_node){.flags = TARRY__GRAPH_NODE_TAKES_HANDLES});
}

/* The answer stays on the host, for the If that follows. */
static void lower_has_element(tarry__lowering *self) {
    tarry__lowering_add(self, (tarry__graph_node){.flags = TARRY__GRAPH_NODE_TAKES_HANDLES |
                                                           TARRY__GRAPH_NODE_READS_SHAPES});
}

/* No plan may keep a handle. */
static void lower_optional(tarry__lowering *self) {
    const bool is_absent = !self->node.inputs[0];
    if (is_absent && !tarry__onnx_attribute(self, "type"))
        tarry__lowering_check(self, tarry__invalid("needs an input or a type"));
    tarry__lowering_add(self,
                        (tarry__graph_node){.flags = TARRY__GRAPH_NODE_TAKES_HANDLES |
                                                     (is_absent ? TARRY__GRAPH_NODE_VARIES : 0)});
}

const tarry__onnx_op tarry__onnx_optional_ops[] = {
    {"Identity", 1, "x", 1, "", lower_any_kind, .fn = tarry__eval_pass_on},
    {"Optional", 15, "?", 1, "type:type_proto", lower_optional, .fn = wrap},
    {"OptionalGetElement", 15, "x", 1, "", lower_any_kind, .fn = get_element},
    {"OptionalHasElement", 15, "?", 1, "", lower_has_element, .fn = has_element},
    {0}};
