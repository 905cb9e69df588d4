/* The conversions between the library's errors and Python's exceptions. */
#include "errors.h"

#include <string.h>

#include "gil.h"
#include "python_half.h"

tarry_error *take_exception(void) {
    PyObject *type = NULL;
    PyObject *exception = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    PyObject *text = PyObject_Repr(exception);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    PyErr_Clear();
    PyObject *failure = PyObject_CallFunctionObjArgs(python.keep_failure, exception, NULL);
    PyErr_Clear();
    tarry_error *error =
        tarry_error_create_with_payload(TARRY_ERR_TASK, message ? message : "an exception", failure,
                                        failure ? release_object : NULL);
    Py_XDECREF(exception);
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

static PyObject *decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *exception_of(tarry_error *error) {
    PyObject *failure = tarry_error_payload(error, release_object);
    PyObject *exception =
        failure ? PyObject_CallFunction(failure, "i", tarry_error_is_recoverable(error))
                : PyObject_CallFunction(python.make_error, "iiiN", (int)tarry_error_code(error),
                                        (int)tarry_error_subject(error), tarry_error_errno(error),
                                        decode(tarry_error_message(error)));
    tarry_error_release(error);
    return exception;
}

PyObject *raise_error(tarry_error *error) {
    if (PyErr_Occurred()) {
        tarry_error_release(error);
        return NULL;
    }
    PyObject *exception = exception_of(error);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

PyObject *none_or_raise(tarry_error *error) {
    return error ? raise_error(error) : Py_NewRef(Py_None);
}

PyObject *text_or_raise(tarry_error *error, char *text) {
    PyObject *result = error ? raise_error(error) : decode(text);
    tarry_text_release(text);
    return result;
}
