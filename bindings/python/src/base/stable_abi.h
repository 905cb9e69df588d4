/* The two APIs that the C half of the binding is written in: Python's stable ABI, and Tarry's
 * public headers. Python requires that it come before any standard header. */
#ifndef TARRY_PYTHON_BASE_STABLE_ABI_H
#define TARRY_PYTHON_BASE_STABLE_ABI_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <tarry/tarry.h>

/* From Python 3.12 these take no reference, even under 3.11's limited API, so a wheel built there
 * would crash on 3.11. Return Py_NewRef(...) instead. */
#undef Py_RETURN_NONE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_RICHCOMPARE
#pragma GCC poison Py_RETURN_NONE Py_RETURN_NOTIMPLEMENTED Py_RETURN_TRUE Py_RETURN_FALSE
#pragma GCC poison Py_RETURN_RICHCOMPARE

#define METHOD(name, function, flags)                                                              \
    { name, (PyCFunction)(void (*)(void))(function), flags, NULL }

/* PyErr_NoMemory, with a result that the static analyzer can see. */
static inline bool raise_no_memory(void) {
    PyErr_NoMemory();
    return false;
}

#endif
