/* .npy: a signature, a version, a length, a Python dictionary in text, and then the data. */
#ifndef TARRY_FORMATS_NUMPY_NPY_H
#define TARRY_FORMATS_NUMPY_NPY_H

#include "ndarray/formats/base/contents.h"

#define TARRY__NPY_MAGIC "\x93NUMPY"

enum {
    TARRY__NPY_MAGIC_SIZE = sizeof TARRY__NPY_MAGIC - 1
};

tarry_error *tarry__npy_read(tarry__contents *contents, tarry__source *source);

/* Adds the array whose signature the reader has just passed. As NumPy allows, the file or member
 * may go on after the array. */
tarry_error *tarry__npy_add(tarry__contents *contents, const char *name, tarry__reader *reader);

/* The dtype without its byte order, such as "f4", or NULL where NumPy has none. */
const char *tarry__npy_dtype_code(tarry_dtype dtype);

#endif
