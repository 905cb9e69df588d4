/* Errors as exceptions, and exceptions as errors. */
#ifndef TARRY_PYTHON_BASE_ERRORS_H
#define TARRY_PYTHON_BASE_ERRORS_H

#include "stable_abi.h"

/* Consumes the error and raises its exception, unless a signal handler has raised already. */
PyObject *raise_error(tarry_error *error);

/* None, or raise_error. */
PyObject *none_or_raise(tarry_error *error);

/* Both consume their first argument, and give the error's exception or the other way round. */
PyObject *exception_of(tarry_error *error);
tarry_error *take_exception(void);

/* A str from a call's text, which it releases, or the call's error. */
PyObject *text_or_raise(tarry_error *error, char *text);

#endif
