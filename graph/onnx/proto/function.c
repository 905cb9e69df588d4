/* The sorted list of a model's functions, with the defaults of their attributes. */
#include "graph/onnx/proto/function.h"

#include <stdlib.h>
#include <string.h>

#include "engine/system/files/source.h"

const char *tarry__onnx_domain(const char *domain) {
    return !domain || strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static ProtobufCBinaryData overload_of(const ProtobufCMessage *message) {
    ProtobufCBinaryData last = {0};
    for (size_t i = 0; i < message->n_unknown_fields; i++)
        tarry__onnx_own_field(message, i, TARRY__ONNX_OVERLOAD, &last);
    return last;
}

ProtobufCBinaryData tarry__onnx_overload(const Onnx__NodeProto *node) {
    return overload_of(&node->base);
}

static int compare(const void *left, const void *right) {
    const tarry__onnx_function *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order || (order = strcmp(a->domain, b->domain)))
        return order;
    if (a->overload.len != b->overload.len)
        return a->overload.len < b->overload.len ? -1 : 1;
    return a->overload.len ? memcmp(a->overload.data, b->overload.data, a->overload.len) : 0;
}

static tarry_error *read_defaults(tarry__onnx_function *function) {
    const ProtobufCMessage *message = &function->proto->base;
    function->defaults = calloc((size_t)message->n_unknown_fields + 1, sizeof(void *));
    tarry_error *error = function->defaults ? NULL : tarry__no_memory();
    for (size_t i = 0; function->defaults && !error && i < message->n_unknown_fields; i++) {
        ProtobufCBinaryData bytes = {0};
        ProtobufCMessage *attribute = NULL;
        if (tarry__onnx_own_field(message, i, TARRY__ONNX_DEFAULT, &bytes) &&
            !(error =
                  tarry__onnx_unpack_part(&onnx__attribute_proto__descriptor, bytes, &attribute)))
            function->defaults[function->default_count++] = (Onnx__AttributeProto *)attribute;
    }
    return error;
}

tarry_error *tarry__onnx_functions_read(const Onnx__ModelProto *model, tarry__onnx_functions *out) {
    if (!(out->items = calloc(model->n_functions + 1, sizeof *out->items)))
        return tarry__no_memory();
    for (size_t i = 0; i < model->n_functions; i++) {
        const Onnx__FunctionProto *proto = model->functions[i];
        out->items[out->count++] =
            (tarry__onnx_function){tarry__onnx_domain(proto->domain), tarry__onnx_text(proto->name),
                                   overload_of(&proto->base), .proto = proto};
        tarry_error *error = read_defaults(&out->items[i]);
        if (error)
            return error;
    }
    qsort(out->items, out->count, sizeof *out->items, compare);
    for (size_t i = 1; i < out->count; i++) {
        if (compare(&out->items[i - 1], &out->items[i]) == 0)
            out->items[i - 1].proto = out->items[i].proto = NULL;
    }
    return NULL;
}

void tarry__onnx_functions_free(tarry__onnx_functions *functions) {
    for (size_t i = 0; i < functions->count; i++) {
        for (size_t j = 0; j < functions->items[i].default_count; j++)
            tarry__onnx_free(&functions->items[i].defaults[j]->base);
        free(functions->items[i].defaults);
    }
    free(functions->items);
}

const tarry__onnx_function *tarry__onnx_function_find(const tarry__onnx_functions *functions,
                                                      const Onnx__NodeProto *node) {
    const tarry__onnx_function key = {tarry__onnx_domain(node->domain),
                                      tarry__onnx_text(node->op_type),
                                      .overload = tarry__onnx_overload(node)};
    return bsearch(&key, functions->items, functions->count, sizeof key, compare);
}
