/* The .npy header: a signature, a version, a length, and a Python dictionary in text. */
#ifndef TARRY_FORMATS_NPY_H
#define TARRY_FORMATS_NPY_H

#include "ndarray/formats/contents.h"

#define TARRY__NPY_MAGIC "\x93NUMPY"

enum {
    TARRY__NPY_MAGIC_SIZE = sizeof TARRY__NPY_MAGIC - 1,
    TARRY__NPY_HEADER_ROOM = 1024 /* enough for any header that Tarry writes */
};

typedef struct {
    char descr[128]; /* a plain dtype without its quotes, or the start of a structured one */
    bool fortran_order;
    size_t ndim;
    int64_t shape[TARRY_MAX_NDIM];
} tarry__npy_dictionary;

/* `text` has a zero after its `size` bytes. Nothing in it is evaluated. */
tarry_error *tarry__npy_parse(tarry__npy_dictionary *dictionary, const char *text, size_t size);

/* Adds the array whose signature the reader has just passed. As NumPy allows, the file or member
 * may go on after the array. */
tarry_error *tarry__npy_add(tarry__contents *contents, const char *name, tarry__reader *reader);

/* The dtype without its byte order, such as "f4", or NULL where NumPy has none. */
const char *tarry__npy_dtype_code(tarry_dtype dtype);

/* Writes the header for row-major data, and gives its size. */
size_t tarry__npy_format_header(char header[TARRY__NPY_HEADER_ROOM], tarry_dtype dtype,
                                const int64_t *shape, size_t ndim);

#endif
