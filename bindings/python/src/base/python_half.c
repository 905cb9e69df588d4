/* The call by which the Python half connects. */
#include "python_half.h"

python_half python;

static PyObject *connect_python_half(PyObject *module, PyObject *arguments) {
    (void)module;
    python_half given;
    if (!PyArg_ParseTuple(arguments, "O!OOOOOOO", &PyTuple_Type, &given.dtypes, &given.as_dtype,
                          &given.as_array, &given.check_plain, &given.make_error,
                          &given.keep_failure, &given.indexing, &given.items))
        return NULL;
    Py_INCREF(arguments); /* which keeps them all for good */
    python = given;
    return Py_NewRef(Py_None);
}

PyMethodDef python_half_functions[] = {METHOD("connect", connect_python_half, METH_VARARGS), {0}};
