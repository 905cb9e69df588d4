/* Writing .npy, as a file or as a member of an .npz file. */
#ifndef TARRY_FORMATS_NUMPY_NPY_WRITE_H
#define TARRY_FORMATS_NUMPY_NPY_WRITE_H

#include "ndarray/formats/base/payload.h"

enum {
    TARRY__NPY_HEADER_ROOM = 1024 /* enough for any header that Tarry writes */
};

/* Writes the header for row-major data, and gives its size. */
size_t tarry__npy_format_header(char header[TARRY__NPY_HEADER_ROOM], tarry_dtype dtype,
                                const int64_t *shape, size_t ndim);

/* The payload has one array. */
tarry_error *tarry__npy_write(tarry__draft *draft, const tarry__payload *payload);

#endif
