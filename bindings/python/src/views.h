/* The views that are methods and properties of an array. */
#ifndef TARRY_PYTHON_VIEWS_H
#define TARRY_PYTHON_VIEWS_H

#include "base/stable_abi.h"

PyObject *get_reversed(PyObject *self, void *unused);
PyObject *get_matrix_transpose(PyObject *self, void *unused);

/* As NumPy's methods, these take their integers as one tuple or as separate arguments. */
PyObject *reshape(PyObject *self, PyObject *const *arguments, Py_ssize_t count, PyObject *names);
PyObject *transpose(PyObject *self, PyObject *const *arguments, Py_ssize_t count);

#endif
