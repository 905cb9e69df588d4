/* Python functions as tasks and as completion callbacks. Both are called without the GIL. */
#include "binding.h"

#include <signal.h>

_Thread_local tarry_task *running_task;

/* A worker blocks signals, and a program that it starts would inherit that and outlive SIGTERM. No
 * fork handler runs for vfork or posix_spawn, but Python announces both as audit events. */
static _Thread_local bool takes_signals;
static _Thread_local sigset_t blocked_signals;

/* audit(event, arguments) */
static PyObject *audit(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    static const char *const starts[] = {"subprocess.Popen", "os.posix_spawn", "os.system",
                                         "os.exec"};
    for (size_t i = 0; running_task && count > 0 && i < sizeof starts / sizeof *starts; i++) {
        if (takes_signals || PyUnicode_CompareWithASCIIString(arguments[0], starts[i]) != 0)
            continue;
        sigset_t none;
        sigemptyset(&none);
        takes_signals = pthread_sigmask(SIG_SETMASK, &none, &blocked_signals) == 0;
    }
    return Py_NewRef(Py_None);
}

/* Only a program that pushes functions pays for the hook. */
static bool add_audit_hook(void) {
    static PyMethodDef definition = METHOD("audit", audit, METH_FASTCALL);
    static bool is_added;
    if (is_added)
        return true;
    PyObject *result = PyObject_CallFunction(PySys_GetObject("addaudithook"), "N",
                                             PyCFunction_New(&definition, NULL));
    Py_XDECREF(result);
    is_added = result != NULL;
    return is_added;
}

tarry_error *run_function(tarry_task *task, void *function) {
    PyGILState_STATE state = PyGILState_Ensure();
    running_task = task;
    PyObject *result = PyObject_CallNoArgs(function);
    tarry_error *error = result ? NULL : take_exception();
    Py_XDECREF(result);
    running_task = NULL;
    if (takes_signals)
        pthread_sigmask(SIG_SETMASK, &blocked_signals, NULL);
    takes_signals = false;
    PyGILState_Release(state);
    return error;
}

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
