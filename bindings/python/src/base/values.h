/* Python objects as values of attributes and settings, and back. */
#ifndef TARRY_PYTHON_BASE_VALUES_H
#define TARRY_PYTHON_BASE_VALUES_H

#include <string.h>

#include "stable_abi.h"

static inline tarry_value complex_value(double real, double imaginary) {
    tarry_value value = {.kind = TARRY_VALUE_COMPLEX, .real = real};
    memcpy(&value.integer, &imaginary, sizeof imaginary);
    return value;
}

static inline double imaginary_part(const tarry_value *value) {
    double imaginary = 0;
    if (value->kind == TARRY_VALUE_COMPLEX)
        memcpy(&imaginary, &value->integer, sizeof imaginary);
    return imaginary;
}

/* Reads a dtype, as a converter for "O&". */
int read_dtype(PyObject *object, void *dtype);

/* Reads a Python number. An int past 64 bits is taken only as a float. */
bool read_number(PyObject *object, bool as_float, tarry_value *value);

/* Reads an attribute. A list in the value is freed with PyMem_Free. */
bool read_attr(PyObject *object, const tarry_param *param, tarry_value *value);

/* Borrows a str as UTF-8, unless it has a NUL. */
const char *read_text(PyObject *object);

/* A bool or a number, and otherwise None. */
PyObject *describe_value(const tarry_value *value);

/* Takes the item, which may be NULL, and gives the list. On failure it takes that too. */
PyObject *append_new(PyObject *list, PyObject *item);

extern PyMethodDef value_functions[];

#endif
