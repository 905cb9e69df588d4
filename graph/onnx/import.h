/* The steps of reading a model: unpack it, survey its ops, then import its graph. */
#ifndef TARRY_ONNX_IMPORT_H
#define TARRY_ONNX_IMPORT_H

#include "graph/onnx/lowering.h"
#include "ndarray/formats/source.h"

/* All but the first three fields start as zero. */
struct tarry__onnx_import {
    tarry_engine *engine;
    const char *path; /* NULL for a model in memory */
    bool maps;        /* external data, where it can */
    int64_t opset;
    uint64_t expansion;    /* bytes of weights that no byte of a file accounts for */
    tarry__source *source; /* the last file of external data; one is open at a time */
    char *location;        /* the model's name for it */
    json_t *copied;        /* how many bytes were copied from each such file, by its inode */
};

/* protobuf-c gives NULL for a string that is not there. */
static inline const char *tarry__onnx_text(const char *text) {
    return text ? text : "";
}

tarry_error *tarry__onnx_check_size(uint64_t size);

/* Gives a model that has a graph. Its nesting is within the limits, so walks over it may recurse.
 */
tarry_error *tarry__onnx_unpack(const uint8_t *bytes, size_t size, Onnx__ModelProto **out);
void tarry__onnx_free(Onnx__ModelProto *model);

/* Fails unless every op is supported, and gives the version of the default domain. */
tarry_error *tarry__onnx_survey(const Onnx__ModelProto *model, int64_t *opset);

/* Fills a new graph with the main graph of a model that has been surveyed. */
tarry_error *tarry__onnx_main_graph(tarry__onnx_import *import, const Onnx__GraphProto *proto,
                                    tarry_graph *graph);

/* Gives the value its type, which may be NULL. Fails for one that Tarry lacks. */
tarry_error *tarry__onnx_declare(const Onnx__TypeProto *type, tarry__value *value);

/* Counts bytes towards the limit on `expansion`. */
tarry_error *tarry__onnx_expand(tarry__onnx_import *import, uint64_t bytes);

/* Loads a tensor from another file. Its shape has been checked, and takes `size` bytes. */
tarry_error *tarry__onnx_external_tensor(tarry__onnx_import *import,
                                         const Onnx__TensorProto *tensor, tarry_dtype dtype,
                                         size_t size, tarry_array **out);
void tarry__onnx_external_close(tarry__onnx_import *import);

#endif
