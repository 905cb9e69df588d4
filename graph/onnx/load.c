/* The public calls that read a model: unpack it, inline its functions, survey its ops, order its
 * nodes, then import its graph. */
#include <tarry/onnx.h>

#include "engine/base/floats.h"
#include "graph/onnx/import.h"
#include "graph/onnx/order.h"
#include "graph/onnx/survey.h"

static tarry_error *import_model(tarry__onnx_tensors *tensors, tarry_graph *graph) {
    Onnx__ModelProto *model = NULL;
    tarry_error *error = tarry__onnx_unpack(&tensors->origin, &model);
    if (!model)
        return error;
    tarry__onnx_inlined inlined = {0};
    if (!(error = tarry__onnx_inline(model, &inlined)) &&
        !(error = tarry__onnx_survey(model, inlined.graph)) &&
        !(error = tarry__onnx_order(inlined.graph)))
        error = tarry__onnx_main_graph(tensors, inlined.graph, graph);
    tarry__onnx_inlined_free(&inlined);
    tarry__onnx_free(&model->base);
    return error;
}

/* Reads the path if there is one, and otherwise the bytes. */
static tarry_error *read_model(const char *path, const void *bytes, size_t size,
                               tarry_graph *graph) {
    tarry__source *file = NULL;
    tarry_error *error = path ? tarry__source_open(path, &file) : NULL;
    if (error)
        return error;
    const bool maps = graph->options.flags & TARRY_GRAPH_MAP_WEIGHTS;
    tarry__onnx_tensors tensors = {graph->engine, .origin = {file, bytes, file ? file->size : size},
                                   .external = {.path = path, .maps = maps}};
    error = import_model(&tensors, graph);
    if (file)
        error = tarry__source_check_unchanged(file, error);
    tarry__onnx_external_close(&tensors.external);
    tarry__source_release(file);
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
