/* Listing the ops of a model that Tarry lacks, and reading its opset. */
#include "graph/onnx/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/text.h"
#include "graph/onnx/ops/table.h"
#include "graph/onnx/proto/unpack.h"

enum {
    MAX_OPSET = 25
};

/* A call of an op that Tarry lacks, or the definition of one of the model's own functions. */
typedef struct {
    const char *domain, *type;
    bool is_definition;
} mention;

/* Gives "" for either name of the default domain. */
static const char *domain_of(const char *domain) {
    return !domain || strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static tarry_error *note(tarry__growable *mentions, mention added) {
    mention *place = tarry__growable_extend(mentions, sizeof *place, 1);
    if (!place)
        return tarry__no_memory();
    *place = added;
    return NULL;
}

static tarry_error *survey_graph(tarry__growable *mentions, const Onnx__GraphProto *graph);

static tarry_error *survey_node(tarry__growable *mentions, const Onnx__NodeProto *node) {
    mention call = {domain_of(node->domain), tarry__onnx_text(node->op_type), false};
    if (!*call.type)
        return tarry__malformed("node '%s' has no op", tarry__onnx_text(node->name));
    tarry_error *error =
        *call.domain || !tarry__onnx_op_find(call.type) ? note(mentions, call) : NULL;
    for (size_t i = 0; !error && i < node->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = node->attribute[i];
        if (attribute->g)
            error = survey_graph(mentions, attribute->g);
        for (size_t j = 0; !error && j < attribute->n_graphs; j++)
            error = survey_graph(mentions, attribute->graphs[j]);
    }
    return error;
}

static tarry_error *survey_graph(tarry__growable *mentions, const Onnx__GraphProto *graph) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < graph->n_node; i++)
        error = survey_node(mentions, graph->node[i]);
    return error;
}

static int compare_ops(const mention *a, const mention *b) {
    int order = strcmp(a->domain, b->domain);
    return order ? order : strcmp(a->type, b->type);
}

/* A function's definition comes just before its calls. */
static int compare_mentions(const void *left, const void *right) {
    const mention *a = left, *b = right;
    int order = compare_ops(a, b);
    return order ? order : b->is_definition - a->is_definition;
}

static tarry_error *list_ops(mention *mentions, size_t count) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return tarry__no_memory();
    qsort(mentions, count, sizeof *mentions, compare_mentions);
    const char *separator = "";
    for (const mention *each = mentions; each < mentions + count; each++) {
        bool follows = each > mentions && compare_ops(each - 1, each) == 0;
        if (each->is_definition || (follows && !each[-1].is_definition))
            continue;
        fprintf(stream, "%s%s%s%s%s", separator, each->domain, *each->domain ? "." : "", each->type,
                follows ? " (a local function)" : "");
        separator = ", ";
    }
    tarry_error *error = tarry__text_close(stream, &text);
    if (error)
        return error;
    error = tarry__errorf(TARRY_ERR_UNSUPPORTED, "unsupported ops: %s", text);
    free(text);
    return error;
}

static tarry_error *check_ops(const Onnx__ModelProto *model) {
    tarry__growable mentions = {0};
    tarry_error *error = survey_graph(&mentions, model->graph);
    if (mentions.count == 0)
        return error;
    for (size_t i = 0; !error && i < model->n_functions; i++) {
        const Onnx__FunctionProto *function = model->functions[i];
        error = note(&mentions, (mention){domain_of(function->domain),
                                          tarry__onnx_text(function->name), true});
    }
    if (!error)
        error = list_ops(mentions.items, mentions.count);
    free(mentions.items);
    return error;
}

tarry_error *tarry__onnx_survey(const Onnx__ModelProto *model, int64_t *opset) {
    tarry_error *error = check_ops(model);
    if (error)
        return error;
    *opset = 0;
    for (size_t i = 0; i < model->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *set = model->opset_import[i];
        if (!*domain_of(set->domain) && set->version > *opset)
            *opset = set->version;
    }
    if (*opset == 0)
        return tarry__malformed("it imports no opset of the default domain%s",
                                model->n_opset_import == 0 ? ", and may be truncated" : "");
    if (*opset > MAX_OPSET)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "opset %" PRId64 " is not supported; the newest is %d", *opset,
                             MAX_OPSET);
    return NULL;
}
