/* Wrapping and unwrapping array handles. */
#include "array.h"

PyTypeObject *array_type;

tarry_array **read_arrays(PyObject *tuple, size_t count) {
    tarry_array **arrays = PyMem_Calloc(count + 1, sizeof(tarry_array *));
    bool done = arrays || raise_no_memory();
    for (size_t i = 0; done && i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)i);
        done = item && (item == Py_None || read_array(item, &arrays[i]));
    }
    if (!done)
        PyMem_Free(arrays);
    return done ? arrays : NULL;
}

PyObject *wrap_array(tarry_array *array) {
    PyObject *self = PyType_GenericAlloc(array_type, 0);
    if (self)
        ((array_object *)self)->array = array;
    else
        tarry_array_release(array);
    return self;
}

int read_array(PyObject *object, void *array) {
    if ((*(tarry_array **)array = array_or_null(object)))
        return 1;
    PyErr_Format(PyExc_TypeError, "expected a tarry array, not %R", (PyObject *)Py_TYPE(object));
    return 0;
}
