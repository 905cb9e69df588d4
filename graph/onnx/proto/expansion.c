/* The limit on expansion. */
#include "graph/onnx/proto/expansion.h"

#include <inttypes.h>

#include "engine/base/error.h"

enum {
    MAX_EXPANSION = 1 << 30
};

tarry_error *tarry__onnx_expand(uint64_t *expansion, uint64_t bytes) {
    if (bytes > MAX_EXPANSION - *expansion)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "with its %" PRIu64 " bytes, sparse tensors and repeated copies of "
                             "other tensors are past the limit of 1 GiB",
                             bytes);
    *expansion += bytes;
    return NULL;
}
