/* A thread's guards, and the test of whether NumPy is the caller. */
#include "guards.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#include "base/array.h"

/* A dict from the numbers of chunks to functions, or NULL. */
static _Thread_local PyObject *guards;

bool has_guards(void) {
    return guards;
}

bool passes_guard(tarry_array *array, bool writes) {
    if (!guards || !array)
        return true;
    PyObject *chunk = PyLong_FromSize_t((uintptr_t)tarry_array_chunk(array));
    PyObject *guard = chunk ? PyDict_GetItem(guards, chunk) : NULL;
    Py_XDECREF(chunk);
    if (!guard)
        return chunk != NULL;
    PyObject *result = PyObject_CallFunction(guard, "NO", wrap_array(tarry_array_retain(array)),
                                             writes ? Py_True : Py_False);
    Py_XDECREF(result);
    return result != NULL;
}

/* set_guards(dict or None) gives this thread's former ones. */
static PyObject *set_guards(PyObject *module, PyObject *given) {
    (void)module;
    PyObject *former = guards ? guards : Py_NewRef(Py_None);
    guards = PyDict_Check(given) ? Py_NewRef(given) : NULL;
    return former;
}

/* check_guard(array, writes) */
static PyObject *check_guard(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL;
    int writes = 0;
    if (!PyArg_ParseTuple(arguments, "O&p", read_array, &array, &writes))
        return NULL;
    return passes_guard(array, writes) ? Py_NewRef(Py_None) : NULL;
}

/* Whether NumPy's C code called the running Python function. It turns an object into an element as
 * float() does, so only the stack tells that from what a user asks for. */
static PyObject *is_called_by_numpy(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    enum {
        MAX_FRAMES = 16
    };
    static void *harmless[MAX_FRAMES]; /* the last such stack, since dladdr is slow */
    static size_t harmless_size;
    void *frames[MAX_FRAMES] = {0};
    size_t count = (size_t)backtrace(frames, MAX_FRAMES), seen = 0;
    if (harmless_size && !memcmp((void *)frames, (void *)harmless, harmless_size))
        return Py_NewRef(Py_False);
    for (int interpreters = 0; seen < count && interpreters < 2; seen++) {
        Dl_info place;
        if (!dladdr(frames[seen], &place))
            continue;
        if (strstr(place.dli_fname, "_multiarray_umath"))
            return Py_NewRef(Py_True);
        interpreters += place.dli_sname && !strcmp(place.dli_sname, "_PyEval_EvalFrameDefault");
    }
    harmless_size = seen * sizeof(void *);
    memcpy((void *)harmless, (void *)frames, harmless_size);
    return Py_NewRef(Py_False);
}

PyMethodDef guard_functions[] = {
    METHOD("set_guards", set_guards, METH_O),
    METHOD("check_guard", check_guard, METH_VARARGS),
    METHOD("is_called_by_numpy", is_called_by_numpy, METH_NOARGS),
    {0},
};
