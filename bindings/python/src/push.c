/* push and notify, which hand Python functions to the engine's threads. */
#include "push.h"

#include "base/array.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "exit.h"
#include "tasks.h"

/* push(function, arrays, read_count, name, priority): the first arrays are read, the rest written.
 */
static PyObject *push(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *function = NULL;
    PyObject *arrays = NULL;
    Py_ssize_t read_count = 0;
    tarry_push_options options = {.size = sizeof options, .destroy = release_object};
    tarry_engine *engine = current_engine();
    if (!engine || !check_not_exiting() || !add_audit_hook() ||
        !PyArg_ParseTuple(arguments, "OO!nsi", &function, &PyTuple_Type, &arrays, &read_count,
                          &options.name, &options.priority))
        return NULL;
    Py_ssize_t count = PyTuple_Size(arrays);
    tarry_dep *deps = PyMem_Calloc((size_t)count + 1, sizeof *deps);
    bool done = deps || raise_no_memory();
    for (Py_ssize_t i = 0; done && i < count; i++) {
        tarry_array *array = NULL;
        done = read_array(PyTuple_GetItem(arrays, i), &array);
        deps[i] = (tarry_dep){tarry_array_var(array), i < read_count ? TARRY_READ : TARRY_WRITE};
    }
    tarry_error *error = NULL;
    if (done) {
        Py_INCREF(function);
        MAY_BLOCK(error =
                      tarry_push(engine, run_function, function, deps, (size_t)count, &options));
    }
    if (error)
        Py_DECREF(function);
    PyMem_Free(deps);
    return done ? none_or_raise(error) : NULL;
}

/* It is called without the GIL. */
static void call_back(void *callback, tarry_error *error) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *outcome = error ? exception_of(error) : Py_NewRef(Py_None);
    PyObject *result = outcome ? PyObject_CallFunctionObjArgs(callback, outcome, NULL) : NULL;
    if (!result)
        PyErr_WriteUnraisable(callback);
    Py_XDECREF(result);
    Py_XDECREF(outcome);
    Py_DECREF((PyObject *)callback);
    PyGILState_Release(state);
}

/* notify(array, callback): the callback gets None or an exception, on a thread of the engine's. */
static PyObject *notify(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL;
    PyObject *callback = NULL;
    if (!check_not_exiting() || !PyArg_ParseTuple(arguments, "O&O", read_array, &array, &callback))
        return NULL;
    tarry_error *error = tarry_var_notify(tarry_array_var(array), call_back, Py_NewRef(callback));
    if (error)
        Py_DECREF(callback);
    return none_or_raise(error);
}

PyMethodDef push_functions[] = {
    METHOD("push", push, METH_VARARGS), METHOD("notify", notify, METH_VARARGS), {0}};
