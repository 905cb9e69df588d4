/* Listing the ops of a model that Tarry lacks, and checking its opsets. */
#include "graph/onnx/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/text.h"
#include "graph/onnx/ops/table.h"

typedef struct {
    tarry__growable lacking;            /* of const Onnx__NodeProto * */
    const Onnx__NodeProto *unversioned; /* one whose domain has no opset */
} findings;

static tarry_error *check_opset(const char *domain, int64_t opset) {
    const int64_t newest = tarry__onnx_newest_opset(domain);
    if (opset <= newest)
        return NULL;
    if (*domain)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "opset %" PRId64 " of %s is not supported; the newest is %" PRId64,
                             opset, domain, newest);
    return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                         "opset %" PRId64 " is not supported; the newest is %" PRId64
                         ", so convert the model in Python with "
                         "onnx.version_converter.convert_version(model, %" PRId64 ")",
                         opset, newest, newest);
}

static tarry_error *survey_graph(findings *found, const Onnx__GraphProto *graph);

/* An op that a later opset added is no reason to give up, as a conversion may replace it. */
static tarry_error *survey_node(findings *found, const Onnx__NodeProto *node) {
    if (!*node->op_type)
        return tarry__malformed("node '%s' has no op", tarry__onnx_text(node->name));
    const int64_t opset = tarry__onnx_place_of(node)->opset;
    const bool is_known =
        tarry__onnx_op_find(node->domain, node->op_type) && tarry__onnx_overload(node).len == 0;
    tarry_error *error = is_known || !*node->domain ? check_opset(node->domain, opset) : NULL;
    if (opset <= 0)
        found->unversioned = node;
    if (!error && !is_known) {
        const Onnx__NodeProto **place = tarry__growable_extend(&found->lacking, sizeof(void *), 1);
        if (!place)
            return tarry__no_memory();
        *place = node;
    }
    for (size_t i = 0; !error && i < node->n_attribute; i++)
        error = node->attribute[i]->g ? survey_graph(found, node->attribute[i]->g) : NULL;
    return error;
}

static tarry_error *survey_graph(findings *found, const Onnx__GraphProto *graph) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < graph->n_node; i++)
        error = survey_node(found, graph->node[i]);
    return error;
}

static int compare_ops(const void *left, const void *right) {
    const Onnx__NodeProto *a = *(const Onnx__NodeProto *const *)left;
    const Onnx__NodeProto *b = *(const Onnx__NodeProto *const *)right;
    const int order = strcmp(a->domain, b->domain);
    return order ? order : strcmp(a->op_type, b->op_type);
}

static tarry_error *list_ops(const Onnx__NodeProto **nodes, size_t count) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return tarry__no_memory();
    qsort(nodes, count, sizeof(void *), compare_ops);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_ops(&nodes[i - 1], &nodes[i]) == 0)
            continue;
        const ProtobufCBinaryData overload = tarry__onnx_overload(nodes[i]);
        fprintf(stream, "%s%s%s%s", i > 0 ? ", " : "", nodes[i]->domain,
                *nodes[i]->domain ? "." : "", nodes[i]->op_type);
        if (overload.len > 0)
            fprintf(stream, ":%.*s", (int)overload.len, (const char *)overload.data);
    }
    tarry_error *error = tarry__text_close(stream, &text);
    if (error)
        return error;
    error = tarry__errorf(TARRY_ERR_UNSUPPORTED, "unsupported ops: %s", text);
    free(text);
    return error;
}

tarry_error *tarry__onnx_survey(const Onnx__ModelProto *model, const Onnx__GraphProto *graph) {
    findings found = {0};
    tarry_error *error = survey_graph(&found, graph);
    if (!error && found.lacking.count > 0)
        error = list_ops(found.lacking.items, found.lacking.count);
    free(found.lacking.items);
    if (error)
        return error;
    if (model->n_opset_import == 0)
        return tarry__malformed("it imports no opset, and may be truncated");
    if (!found.unversioned)
        return NULL;
    const char *domain = found.unversioned->domain;
    return tarry__malformed("it imports no opset of %s", *domain ? domain : "the default domain");
}
