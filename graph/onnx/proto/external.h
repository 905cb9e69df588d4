/* The files of external data that lie beside a model. */
#ifndef TARRY_GRAPH_ONNX_PROTO_EXTERNAL_H
#define TARRY_GRAPH_ONNX_PROTO_EXTERNAL_H

#include <jansson.h>
#include <tarry/array.h>
#include <tarry/file.h>

#include "engine/system/files/source.h"
#include "graph/onnx/proto/onnx.pb-c.h"

/* All but the first two fields start as zero. */
typedef struct {
    const char *path;      /* of the model; NULL for one in memory */
    bool maps;             /* the data, where it can */
    tarry__source *source; /* the last file; one is open at a time */
    char *location;        /* the model's name for it */
    json_t *copied;        /* how many bytes were copied from each file, by its inode */
} tarry__onnx_external;

/* Loads the data as `about` says, whose shape has been checked and takes `size` bytes. What it
 * copies of a file beyond that file's size is added to `expansion`. */
tarry_error *tarry__onnx_external_tensor(tarry__onnx_external *external, tarry_engine *engine,
                                         const Onnx__TensorProto *tensor,
                                         const tarry_file_entry *about, size_t size,
                                         uint64_t *expansion, tarry_array **out);

void tarry__onnx_external_close(tarry__onnx_external *external);

#endif
