/* Loading ONNX models, of opsets up to 25, as graphs.
 *
 * TARRY_ERR_IO means that the system refused, and TARRY_ERR_FORMAT that the model is truncated or
 * inconsistent. TARRY_ERR_UNSUPPORTED names an opset, a type or all the ops that Tarry lacks, and
 * is all that a build without ONNX gives. TARRY_ERR_LIMIT means that
 *
 *   - the model has 2 GiB or more, not counting external data,
 *   - bodies lie more than TARRY_MAX_GRAPH_DEPTH deep, or messages of any kind more than 112,
 *   - its messages would unpack to more than 1 GiB, or 16 MiB and 48 times its size, not counting
 *     the text and numbers in them,
 *   - sparse tensors and repeated copies of external data come to more than 1 GiB, or
 *   - a shape is one that no array can have. */
#ifndef TARRY_ONNX_H
#define TARRY_ONNX_H

#include <tarry/graph.h>

/* Blocks until the weights are there. Every error names the file.
 *
 * External data has to lie under the folder of `path`, or where a model cache's links lead both. It
 * is read in the call, unless the options have TARRY_GRAPH_MAP_WEIGHTS. */
TARRY_API tarry_error *tarry_onnx_load(tarry_engine *engine, const char *path,
                                       const tarry_graph_options *options, tarry_graph **out);

/* The same for a model in memory, which cannot have external data. The bytes are not kept. */
TARRY_API tarry_error *tarry_onnx_load_bytes(tarry_engine *engine, const void *bytes, size_t size,
                                             const tarry_graph_options *options, tarry_graph **out);

#endif
