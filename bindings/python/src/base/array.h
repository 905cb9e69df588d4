/* An array as a Python object, which owns one handle. */
#ifndef TARRY_PYTHON_BASE_ARRAY_H
#define TARRY_PYTHON_BASE_ARRAY_H

#include "stable_abi.h"

typedef struct {
    PyObject base;
    tarry_array *array;
    PyObject *weak_references;
    bool is_element; /* it came from indexing, and stands in for NumPy's scalar */
} array_object;

/* tarry.Array, which is set when the module is made. */
extern PyTypeObject *array_type;

/* Takes the reference, even when it fails. */
PyObject *wrap_array(tarry_array *array);

/* Borrows an array's handle, as a converter for "O&". */
int read_array(PyObject *object, void *array);

/* Borrows the handles of a tuple's first items, with NULL for None. Free the list with
 * PyMem_Free. */
tarry_array **read_arrays(PyObject *tuple, size_t count);

static inline tarry_array *array_or_null(PyObject *object) {
    return PyObject_TypeCheck(object, array_type) ? ((array_object *)object)->array : NULL;
}

#endif
