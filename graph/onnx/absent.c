/* What a build without ONNX has in place of the reader. */
#include <tarry/onnx.h>

#include "engine/base/error.h"

static tarry_error *refuse(const char *what, tarry_graph **out) {
    if (out)
        *out = NULL;
    return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                         "%s: this build of Tarry reads no ONNX models; configure it --with-onnx",
                         what);
}

tarry_error *tarry_onnx_load(tarry_engine *engine, const char *path,
                             const tarry_graph_options *options, tarry_graph **out) {
    (void)engine;
    (void)options;
    return refuse(path ? path : __func__, out);
}

tarry_error *tarry_onnx_load_bytes(tarry_engine *engine, const void *bytes, size_t size,
                                   const tarry_graph_options *options, tarry_graph **out) {
    (void)engine;
    (void)bytes;
    (void)size;
    (void)options;
    return refuse(__func__, out);
}
