/* Iterating over an array's first axis. */
#ifndef TARRY_PYTHON_ITERATOR_H
#define TARRY_PYTHON_ITERATOR_H

#include "base/stable_abi.h"

PyObject *iterate(PyObject *array);
PyObject *iterate_backwards(PyObject *array, PyObject *unused);

#endif
