/* Checking and reading an IDX file.
 *
 * It is two zero bytes, a byte for the element type, a byte for the number of dimensions,
 * a big-endian 32-bit size for each dimension, and then the elements. */
#include "idx.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define UNSIGNED_BYTE 0x08
#define MAX_BYTES (INT64_C(1) << 30)

tarry_error *file_error(tarry_code code, const char *path, const char *format, ...) {
    char problem[256], message[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(problem, sizeof problem, format, values);
    va_end(values);
    snprintf(message, sizeof message, "%s: %s", path, problem);
    return tarry_error_create(code, message);
}

/* What went wrong in the last read, if anything. The end of a sound file is no error. */
static tarry_error *read_error(gzFile file, const char *path) {
    int status = Z_OK;
    gzerror(file, &status);
    switch (status) {
    case Z_OK:
        return NULL;
    case Z_ERRNO:
        return file_error(TARRY_ERR_IO, path, "%s", strerror(errno));
    case Z_MEM_ERROR:
        return file_error(TARRY_ERR_NO_MEMORY, path, "out of memory");
    case Z_BUF_ERROR:
        return file_error(TARRY_ERR_FORMAT, path, "the gzip stream is truncated");
    default:
        return file_error(TARRY_ERR_FORMAT, path, "the gzip stream is damaged");
    }
}

static tarry_error *read_part(gzFile file, const char *path, const char *part, void *to, int size) {
    int got = gzread(file, to, (unsigned)size);
    if (got == size)
        return NULL;
    tarry_error *error = read_error(file, path);
    return error ? error
                 : file_error(TARRY_ERR_FORMAT, path, "truncated: its %s has %d of %d bytes", part,
                              got, size);
}

static tarry_error *read_header(gzFile file, const char *path, int ndim, int64_t *shape) {
    uint8_t magic[4], sizes[3][4];
    tarry_error *error = read_part(file, path, "header", magic, sizeof magic);
    if (error)
        return error;
    if (magic[0] != 0 || magic[1] != 0)
        return file_error(TARRY_ERR_FORMAT, path, "not an IDX file");
    if (magic[2] != UNSIGNED_BYTE)
        return file_error(TARRY_ERR_FORMAT, path, "element type 0x%02x is not unsigned byte",
                          magic[2]);
    if (magic[3] != ndim)
        return file_error(TARRY_ERR_FORMAT, path, "has %d dimensions, not %d", magic[3], ndim);

    error = read_part(file, path, "shape", sizes, 4 * ndim);
    for (int axis = 0; axis < ndim && !error; axis++) {
        for (int i = 0; i < 4; i++)
            shape[axis] = shape[axis] << 8 | sizes[axis][i];
    }
    return error;
}

static tarry_error *read_elements(gzFile file, const char *path, int ndim, idx_array *out) {
    int64_t size = 1;
    for (int axis = 0; axis < ndim; axis++) {
        size *= out->shape[axis];
        if (size > MAX_BYTES)
            return file_error(TARRY_ERR_LIMIT, path, "its header announces more than 1 GiB");
    }
    if (size == 0)
        return file_error(TARRY_ERR_FORMAT, path, "holds no data");
    out->bytes = malloc((size_t)size);
    if (!out->bytes)
        return file_error(TARRY_ERR_NO_MEMORY, path, "out of memory");

    tarry_error *error = read_part(file, path, "data", out->bytes, (int)size);
    if (error)
        return error;
    /* Reading past the end also makes zlib verify its checksum. */
    if (gzgetc(file) >= 0)
        return file_error(TARRY_ERR_FORMAT, path, "holds more data than its header announces");
    return read_error(file, path);
}

tarry_error *idx_read(const char *path, int ndim, idx_array *out) {
    *out = (idx_array){0};
    gzFile file = gzopen(path, "rb");
    if (!file)
        return file_error(TARRY_ERR_IO, path, "%s", strerror(errno));
    tarry_error *error = read_header(file, path, ndim, out->shape);
    if (!error)
        error = read_elements(file, path, ndim, out);
    gzclose(file);
    return error;
}
