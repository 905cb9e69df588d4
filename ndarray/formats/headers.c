/* Hands a file to its format's reader, and starts again if a save overtakes that. */
#include "ndarray/formats/headers.h"

#include "engine/base/bounds.h"
#include "ndarray/formats/detect.h"
#include "ndarray/formats/gguf/gguf.h"
#include "ndarray/formats/numpy/npy.h"
#include "ndarray/formats/numpy/npz.h"
#include "ndarray/formats/safetensors/safetensors.h"
#include "ndarray/formats/safetensors/sharded.h"

enum {
    MAX_READINGS = 64
};

static tarry_error *read_once(tarry__contents *contents, const char *path) {
    static tarry_error *(*const readers[])(tarry__contents *, tarry__source *) = {
        [TARRY_FORMAT_NPY] = tarry__npy_read,
        [TARRY_FORMAT_NPZ] = tarry__npz_read,
        [TARRY_FORMAT_SAFETENSORS] = tarry__safetensors_read,
        [TARRY_FORMAT_SHARDED] = tarry__sharded_read,
        [TARRY_FORMAT_GGUF] = tarry__gguf_read,
    };
    tarry__source *source = NULL;
    tarry_error *error = tarry__contents_open(contents, path, &source);
    if (error)
        return error;
    char start[TARRY__START_SIZE + 1] = {0};
    size_t size = (size_t)TARRY__MIN(source->size, TARRY__START_SIZE);
    if ((error = tarry__source_read(source, 0, start, size)))
        return error;
    contents->format = tarry__detect_format(start, size);
    if (contents->format == TARRY_NO_FORMAT)
        return tarry__refuse_unknown_format(start, size);
    error = readers[contents->format](contents, source);
    return error ? error : tarry__contents_index(contents);
}

/* A save removes an index's shards only after it has replaced the index. So if the index is still
 * in place, the shards that were opened are its own; otherwise they may be gone, or a later save's.
 */
static bool was_overtaken(const tarry__contents *contents) {
    tarry__source *const *sources = contents->sources.items;
    return contents->format == TARRY_FORMAT_SHARDED && !tarry__source_is_in_place(sources[0]);
}

tarry_error *tarry__read_headers(tarry__contents *contents, const char *path) {
    for (int readings = 0; readings < MAX_READINGS; readings++) {
        tarry_error *error = read_once(contents, path);
        if (!was_overtaken(contents))
            return error;
        tarry_error_release(error);
        tarry__contents_free(contents);
    }
    return tarry__errorf(TARRY_ERR_IO, "the index was replaced %d times while it was being read",
                         MAX_READINGS);
}
