/* The public calls that read a model: unpack it, survey its ops, then import its graph. */
#include <stdlib.h>
#include <tarry/onnx.h>

#include "engine/base/floats.h"
#include "graph/onnx/import.h"
#include "graph/onnx/proto/unpack.h"
#include "graph/onnx/survey.h"

/* The file is read and not mapped, so that its bytes cannot change once they are checked. */
static tarry_error *unpack_file(const char *path, Onnx__ModelProto **out) {
    tarry__source *source = NULL;
    tarry_error *error = tarry__source_open(path, &source);
    if (error)
        return error;
    uint8_t *bytes = NULL;
    if (!(error = tarry__onnx_check_size(source->size))) {
        bytes = malloc(source->size + 1);
        error = bytes ? tarry__source_read(source, 0, bytes, source->size) : tarry__no_memory();
        error = tarry__source_check_unchanged(source, error);
    }
    if (!error)
        error = tarry__onnx_unpack(bytes, source->size, out);
    free(bytes);
    tarry__source_release(source);
    return error;
}

/* Reads the path if there is one, and otherwise the bytes. */
static tarry_error *read_model(const char *path, const void *bytes, size_t size,
                               tarry_graph *graph) {
    Onnx__ModelProto *model = NULL;
    tarry_error *error = path ? unpack_file(path, &model) : tarry__onnx_unpack(bytes, size, &model);
    if (error)
        return error;
    const bool maps = graph->options.flags & TARRY_GRAPH_MAP_WEIGHTS;
    tarry__onnx_import import = {
        .tensors = {graph->engine, .external = {.path = path, .maps = maps}}};
    error = tarry__onnx_survey(model, &import.opset);
    if (!error)
        error = tarry__onnx_main_graph(&import, model->graph, graph);
    tarry__onnx_external_close(&import.tensors.external);
    tarry__onnx_free(model);
    return error;
}

static tarry_error *load(tarry_engine *engine, const char *path, const void *bytes, size_t size,
                         const tarry_graph_options *options, tarry_graph **out) {
    TARRY__DEFAULT_FLOATS;
    tarry_graph *graph = NULL;
    tarry_error *error = tarry_graph_create(engine, options, &graph);
    if (!error && !(error = read_model(path, bytes, size, graph))) {
        *out = graph;
        return NULL;
    }
    error = tarry__error_wrap(error, "%s", path ? path : "tarry_onnx_load_bytes");
    /* Once the graph is there, whatever is invalid came from the model and not from the caller. */
    if (graph && error->code == TARRY_ERR_INVALID)
        error->code = TARRY_ERR_FORMAT;
    tarry_graph_release(graph);
    return error;
}

tarry_error *tarry_onnx_load(tarry_engine *engine, const char *path,
                             const tarry_graph_options *options, tarry_graph **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (!path)
        return tarry__null_argument("path");
    return load(engine, path, NULL, 0, options, out);
}

tarry_error *tarry_onnx_load_bytes(tarry_engine *engine, const void *bytes, size_t size,
                                   const tarry_graph_options *options, tarry_graph **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (!bytes && size > 0)
        return tarry__null_argument("bytes");
    return load(engine, NULL, bytes, size, options, out);
}
