/* Formats a .npy header, and writes the data behind it. */
#include "ndarray/formats/numpy/npy_write.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ndarray/formats/base/file_stream.h"
#include "ndarray/formats/numpy/npy.h"

enum {
    DATA_ALIGNMENT = 64
};

size_t tarry__npy_format_header(char header[TARRY__NPY_HEADER_ROOM], tarry_dtype dtype,
                                const int64_t *shape, size_t ndim) {
    static const char version_1[] = TARRY__NPY_MAGIC "\1\0";
    enum {
        SIZE_AT = sizeof version_1 - 1,
        TEXT_AT = SIZE_AT + sizeof(uint16_t),
        ROOM = TARRY__NPY_HEADER_ROOM
    };
    size_t size = TEXT_AT;
    size += (size_t)snprintf(header + size, ROOM - size,
                             "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                             tarry_dtype_size(dtype) > 1 ? '<' : '|', tarry__npy_dtype_code(dtype));
    for (size_t axis = 0; axis < ndim; axis++)
        size += (size_t)snprintf(header + size, ROOM - size, "%s%" PRId64, axis ? ", " : "",
                                 shape[axis]);
    size += (size_t)snprintf(header + size, ROOM - size, "%s), }", ndim == 1 ? "," : "");
    while ((size + 1) % DATA_ALIGNMENT != 0)
        header[size++] = ' ';
    header[size++] = '\n';

    uint16_t text_size = (uint16_t)(size - TEXT_AT);
    memcpy(header, version_1, SIZE_AT);
    memcpy(header + SIZE_AT, &text_size, sizeof text_size);
    return size;
}

tarry_error *tarry__npy_write(tarry__draft *draft, const tarry__payload *payload) {
    const tarry_array *array = payload->items[0].array;
    char header[TARRY__NPY_HEADER_ROOM];
    size_t size = tarry__npy_format_header(header, array->dtype, array->shape, array->ndim);
    tarry_error *error = tarry__draft_write(draft, header, size);
    return error ? error : tarry__write_array(draft, payload->task, array);
}
