/* The properties, barriers and slots of tarry.Array. */
#include "array_type.h"

#include <stddef.h>
#include <structmember.h>

#include "base/array.h"
#include "base/devices.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/python_half.h"
#include "indexing.h"
#include "items.h"
#include "iterator.h"
#include "operators.h"
#include "views.h"

/* An element that has no handle yet has no axes, as NULL has none. */
static tarry_array *handle(PyObject *self) {
    return ((array_object *)self)->array;
}

static tarry_dtype dtype_of(PyObject *self) {
    return handle(self) ? tarry_array_dtype(handle(self)) : ((array_object *)self)->element.dtype;
}

static PyObject *tuple_of(const int64_t *numbers, size_t count, int64_t scale) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i] * scale);
        if (!number || PyTuple_SetItem(tuple, (Py_ssize_t)i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *get_shape(PyObject *self, void *unused) {
    (void)unused;
    return tuple_of(tarry_array_shape(handle(self)), tarry_array_ndim(handle(self)), 1);
}

static PyObject *get_strides(PyObject *self, void *unused) {
    (void)unused;
    int64_t width = (int64_t)tarry_dtype_size(dtype_of(self));
    return tuple_of(tarry_array_strides(handle(self)), tarry_array_ndim(handle(self)), width);
}

static PyObject *get_ndim(PyObject *self, void *unused) {
    (void)unused;
    return PyLong_FromSize_t(tarry_array_ndim(handle(self)));
}

static PyObject *get_size(PyObject *self, void *unused) {
    (void)unused;
    return PyLong_FromLongLong(handle(self) ? tarry_array_size(handle(self)) : 1);
}

static PyObject *get_dtype(PyObject *self, void *unused) {
    (void)unused;
    return Py_XNewRef(PyTuple_GetItem(python.dtypes, dtype_of(self)));
}

static PyObject *get_device(PyObject *self, void *unused) {
    (void)unused;
    return name_of_device(tarry_array_device(handle(self)));
}

static PyObject *get_is_allocated(PyObject *self, void *unused) {
    (void)unused;
    return PyBool_FromLong(!handle(self) || tarry_array_is_allocated(handle(self)));
}

static PyObject *wait_with(tarry_error *(*barrier)(tarry_array *array, int64_t timeout),
                           PyObject *self, PyObject *arguments, PyObject *keywords) {
    int64_t timeout = TARRY_FOREVER;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O&", (char *[]){"timeout", NULL},
                                     read_timeout, &timeout) ||
        !handle_of(self))
        return NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = barrier(handle(self), timeout));
    return none_or_raise(error);
}

static PyObject *wait_to_read(PyObject *self, PyObject *arguments, PyObject *keywords) {
    return wait_with(tarry_array_wait_to_read, self, arguments, keywords);
}

static PyObject *wait_to_write(PyObject *self, PyObject *arguments, PyObject *keywords) {
    return wait_with(tarry_array_wait_to_write, self, arguments, keywords);
}

static PyObject *cancel(PyObject *self, PyObject *unused) {
    (void)unused;
    if (!handle_of(self))
        return NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = tarry_var_cancel(tarry_array_var(handle(self))));
    return none_or_raise(error);
}

static PyGetSetDef properties[] = {
    {"shape", get_shape, NULL, "The length of each axis.", NULL},
    {"strides", get_strides, NULL, "The step along each axis, in bytes.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"dtype", get_dtype, NULL, "The type of the elements.", NULL},
    {"device", get_device, NULL, "Where the elements are, such as 'cpu' or 'cuda'.", NULL},
    {"is_allocated", get_is_allocated, NULL,
     "Whether the array has memory right now. It does not wait.", NULL},
    {"T", get_reversed, NULL, "A view with the axes in reverse order.", NULL},
    {"mT", get_matrix_transpose, NULL, "A view with the last two axes swapped.", NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"wait_to_read", (PyCFunction)(void (*)(void))wait_to_read, METH_VARARGS | METH_KEYWORDS,
     "wait_to_read($self, /, timeout=None)\n--\n\nWaits for the writes queued so far, and raises "
     "their failure. The timeout is in seconds."},
    {"wait_to_write", (PyCFunction)(void (*)(void))wait_to_write, METH_VARARGS | METH_KEYWORDS,
     "wait_to_write($self, /, timeout=None)\n--\n\nAs wait_to_read, but for the reads too."},
    {"cancel", cancel, METH_NOARGS,
     "cancel($self, /)\n--\n\nCancels the work on this array that has not started."},
    {"item", to_item, METH_NOARGS, "item($self, /)\n--\n\nThe only element, as a Python number."},
    {"tolist", to_list, METH_NOARGS,
     "tolist($self, /)\n--\n\nThe elements as nested lists of Python numbers."},
    {"__reversed__", iterate_backwards, METH_NOARGS,
     "__reversed__($self, /)\n--\n\nIterates over the first axis from its end."},
    {"reshape", (PyCFunction)(void (*)(void))reshape, METH_FASTCALL | METH_KEYWORDS,
     "reshape($self, /, *shape, order='C', copy=None)\n--\n\nThe same elements in another shape."},
    {"transpose", (PyCFunction)(void (*)(void))transpose, METH_FASTCALL,
     "transpose($self, /, *axes)\n--\n\nA view with the axes in that order, or reversed."},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(array_object, weak_references), READONLY, NULL},
    {"_is_element", T_BOOL, offsetof(array_object, is_element), 0, NULL},
    {0},
};

static char doc[] =
    "A view of memory that queued work may still be computing. Make one with ``tarry.asarray``.\n\n"
    "Operators queue work and return at once. Whatever gives Python a value waits for it.";

PyTypeObject *create_array_type(void) {
    enum {
        OWN_SLOTS = 5,
        MAX_SLOTS = 64
    };
    PyType_Slot slots[MAX_SLOTS] = {{Py_tp_doc, doc},
                                    {Py_tp_dealloc, destroy_array},
                                    {Py_tp_getset, properties},
                                    {Py_tp_members, members},
                                    {Py_tp_methods, methods}};
    const PyType_Slot *const others[] = {operator_slots, indexing_slots, item_slots};
    for (size_t i = 0, count = OWN_SLOTS; i < sizeof others / sizeof *others; i++) {
        for (const PyType_Slot *slot = others[i]; slot->slot; slot++)
            slots[count++] = *slot;
    }
    PyType_Spec spec = {
        "tarry.Array", sizeof(array_object), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}
