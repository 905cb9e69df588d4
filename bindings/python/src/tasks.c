/* Python functions as tasks and as completion callbacks. Both are called without the GIL. */
#include "binding.h"

_Thread_local tarry_task *running_task;

static tarry_error *run(tarry_task *task, void *function) {
    PyGILState_STATE state = PyGILState_Ensure();
    running_task = task;
    PyObject *result = PyObject_CallNoArgs(function);
    tarry_error *error = result ? NULL : take_exception();
    Py_XDECREF(result);
    running_task = NULL;
    PyGILState_Release(state);
    return error;
}

static void release_function(void *function) {
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)function);
    PyGILState_Release(state);
}

/* push(function, arrays, read_count, name, priority): the first arrays are read, the rest written.
 */
static PyObject *push(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *function = NULL;
    PyObject *arrays = NULL;
    Py_ssize_t read_count = 0;
    tarry_push_options options = {.size = sizeof options, .destroy = release_function};
    tarry_engine *engine = current_engine();
    if (!engine || !check_not_exiting() ||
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
        MAY_BLOCK(error = tarry_push(engine, run, function, deps, (size_t)count, &options));
    }
    if (error)
        Py_DECREF(function);
    PyMem_Free(deps);
    return done ? none_or_raise(error) : NULL;
}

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

static PyObject *is_in_task(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(running_task != NULL);
}

PyMethodDef task_functions[] = {METHOD("is_in_task", is_in_task, METH_NOARGS),
                                METHOD("push", push, METH_VARARGS),
                                METHOD("notify", notify, METH_VARARGS),
                                {0}};
