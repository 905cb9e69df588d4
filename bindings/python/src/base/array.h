/* An array as a Python object, which owns one handle. A single element gets its handle only when
 * something needs one. */
#ifndef TARRY_PYTHON_BASE_ARRAY_H
#define TARRY_PYTHON_BASE_ARRAY_H

#include "stable_abi.h"

typedef struct {
    PyObject base;
    tarry_array *array; /* NULL while only `element` has been needed */
    tarry_element element;
    PyObject *weak_references;
    bool is_element; /* it came from indexing, and stands in for NumPy's scalar */
} array_object;

/* tarry.Array, which is set when the module is made. */
extern PyTypeObject *array_type;

/* Takes the reference, even when it fails. */
PyObject *wrap_array(tarry_array *array);

PyObject *wrap_element(const tarry_element *element);

void destroy_array(PyObject *self);

/* Borrows an array's handle, as a converter for "O&". */
int read_array(PyObject *object, void *array);

/* Borrows the handles of a tuple's first items, with NULL for None. Free the list with
 * PyMem_Free. */
tarry_array **read_arrays(PyObject *tuple, size_t count);

static inline bool is_array(PyObject *object) {
    return PyObject_TypeCheck(object, array_type);
}

tarry_array *make_handle(array_object *element);

/* Borrows an array's handle. NULL if making it raised. */
static inline tarry_array *handle_of(PyObject *array) {
    array_object *object = (array_object *)array;
    return object->array ? object->array : make_handle(object);
}

/* NULL for anything but an array that already has its handle. */
static inline tarry_array *existing_handle(PyObject *object) {
    return is_array(object) ? ((array_object *)object)->array : NULL;
}

#endif
