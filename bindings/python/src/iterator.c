/* An iterator that counts its items. Python's own would take any IndexError for the end, though
 * that may be the mark which a failed gather left on shared memory. */
#include "iterator.h"

typedef struct {
    PyObject base;
    PyObject *array; /* which refers to nothing, so there are no cycles */
    Py_ssize_t place, step, left;
} iterator;

static void destroy(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(((iterator *)self)->array);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* It moves on first, since indexing may let another thread in. */
static PyObject *next(PyObject *object) {
    iterator *self = (iterator *)object;
    PyObject *key = self->left > 0 ? PyLong_FromSsize_t(self->place) : NULL;
    if (!key)
        return NULL;
    self->place += self->step;
    self->left--;
    PyObject *item = PyObject_GetItem(self->array, key);
    Py_DECREF(key);
    return item;
}

static PyTypeObject *iterator_type(void) {
    static PyObject *type;
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, destroy}, {Py_tp_iter, PyObject_SelfIter}, {Py_tp_iternext, next}, {0}};
    static PyType_Spec spec = {"tarry.ArrayIterator", sizeof(iterator), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    if (!type)
        type = PyType_FromSpec(&spec);
    return (PyTypeObject *)type;
}

static PyObject *create(PyObject *array, Py_ssize_t step) {
    const Py_ssize_t length = PyObject_Size(array);
    PyTypeObject *type = length < 0 ? NULL : iterator_type();
    iterator *self = type ? PyObject_New(iterator, type) : NULL;
    if (self)
        *self = (iterator){self->base, Py_NewRef(array), step > 0 ? 0 : length - 1, step, length};
    return (PyObject *)self;
}

PyObject *iterate(PyObject *array) {
    return create(array, 1);
}

PyObject *iterate_backwards(PyObject *array, PyObject *unused) {
    (void)unused;
    return create(array, -1);
}
