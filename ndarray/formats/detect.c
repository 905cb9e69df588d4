#include "ndarray/formats/detect.h"

#include <string.h>

#include "engine/base/bounds.h"
#include "ndarray/formats/contents.h"
#include "ndarray/formats/json.h"
#include "ndarray/formats/npy.h"

enum {
    MAX_READINGS = 64
};

static bool starts_with(const char *start, const char *prefix) {
    return strncmp(start, prefix, strlen(prefix)) == 0;
}

static bool starts_object(const char *text) {
    return text[strspn(text, " \t\r\n")] == '{';
}

static bool is_plain_text(const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] < '\t' || bytes[i] > '~')
            return false;
    }
    return true;
}

/* safetensors has no signature, only a 64-bit length and then JSON.
 * That length may spell "{" or "PK", but neither JSON nor a zip has four zeros where it does. */
tarry_format tarry__detect_format(const char *start, size_t size) {
    bool has_header = starts_object(start + 8);
    if (starts_with(start, TARRY__NPY_MAGIC))
        return TARRY_FORMAT_NPY;
    bool is_blank = size == TARRY__START_SIZE && strspn(start + 8, " \t\r\n") == size - 8;
    if ((has_header || is_blank) && memcmp(start + 4, "\0\0\0", 4) == 0)
        return TARRY_FORMAT_SAFETENSORS;
    if (starts_with(start, "PK\3\4") || starts_with(start, "PK\5\6"))
        return TARRY_FORMAT_NPZ;
    if (strlen(start) == size && starts_object(start + tarry__bom_size(start)))
        return TARRY_FORMAT_SHARDED;
    /* The length is past the limit, which the reader will say. */
    return has_header && !is_plain_text(start, 8) ? TARRY_FORMAT_SAFETENSORS : TARRY_NO_FORMAT;
}

tarry_error *tarry__refuse_lookalike(const char *start, size_t size) {
    if (size == 0)
        return tarry__malformed("the file is empty");
    if (starts_with(start, "version https://git-lfs"))
        return tarry__malformed("the file is a Git LFS pointer; fetch the file that it stands for");
    if (starts_with(start, "\x1f\x8b"))
        return tarry__malformed("the file is compressed with gzip; unpack it first");
    if (size > 8 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
        return tarry__malformed("the file is a pickle, which Tarry never runs");
    return NULL;
}

static tarry_error *unknown_format(const char *start, size_t size) {
    tarry_error *error = tarry__refuse_lookalike(start, size);
    if (error)
        return error;
    if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff"))
        return tarry__malformed("the file is UTF-16 text; an index must be in UTF-8");
    if (size <= 8)
        return tarry__malformed("truncated: %zu bytes are too few for any format", size);
    return tarry__malformed("the file is not npy, npz, safetensors or a safetensors index");
}

static tarry_error *read_once(tarry__contents *contents, const char *path) {
    static tarry_error *(*const readers[])(tarry__contents *, tarry__source *) = {
        [TARRY_FORMAT_NPY] = tarry__npy_read,
        [TARRY_FORMAT_NPZ] = tarry__npz_read,
        [TARRY_FORMAT_SAFETENSORS] = tarry__safetensors_read,
        [TARRY_FORMAT_SHARDED] = tarry__sharded_read,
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
        return unknown_format(start, size);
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

tarry_error *tarry__contents_read(tarry__contents *contents, const char *path) {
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
