/* The signatures of the formats, and of the files that are mistaken for them. */
#include "ndarray/formats/detect.h"

#include <string.h>

#include "ndarray/formats/base/json.h"
#include "ndarray/formats/gguf/gguf.h"
#include "ndarray/formats/numpy/npy.h"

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
    if (starts_with(start, TARRY__GGUF_MAGIC))
        return TARRY_FORMAT_GGUF;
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

tarry_error *tarry__refuse_unknown_format(const char *start, size_t size) {
    tarry_error *error = tarry__refuse_lookalike(start, size);
    if (error)
        return error;
    if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff"))
        return tarry__malformed("the file is UTF-16 text; an index must be in UTF-8");
    if (size <= 8)
        return tarry__malformed("truncated: %zu bytes are too few for any format", size);
    return tarry__malformed("the file is not npy, npz, safetensors, a safetensors index or GGUF");
}
