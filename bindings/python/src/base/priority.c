/* Reading the priority from its context variable, which the stable ABI has no function for. */
#include "priority.h"

PyObject *priority_getter;

/* A call that cleans up after an exception may not run Python's code, and goes without. */
int32_t enter_priority(void) {
    PyObject *priority = PyErr_Occurred() ? NULL : PyObject_CallNoArgs(priority_getter);
    long value = priority ? PyLong_AsLong(priority) : 0;
    Py_XDECREF(priority);
    return tarry_set_default_priority((int32_t)value);
}

static PyObject *set_priority_getter(PyObject *module, PyObject *getter) {
    (void)module;
    if (!priority_getter)
        priority_getter = Py_NewRef(getter);
    return Py_NewRef(Py_None);
}

PyMethodDef priority_functions[] = {METHOD("set_priority_getter", set_priority_getter, METH_O),
                                    {0}};
