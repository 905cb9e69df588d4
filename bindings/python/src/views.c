/* Calls the ops behind T, mT, reshape and transpose. */
#include "views.h"

#include "base/array.h"
#include "base/values.h"
#include "invoke.h"

static named_op permute_dims = {"permute_dims", NULL};

static PyObject *invoke_with_list(const tarry_op *op, PyObject *self, const int64_t *list,
                                  size_t count) {
    const tarry_value value = {.kind = TARRY_VALUE_LIST, .count = (uint32_t)count, .list = list};
    return invoke_op(op, NULL, &self, 1, &value, 1);
}

PyObject *get_reversed(PyObject *self, void *unused) {
    (void)unused;
    const size_t ndim = tarry_array_ndim(((array_object *)self)->array);
    int64_t axes[TARRY_MAX_NDIM];
    for (size_t axis = 0; axis < ndim; axis++)
        axes[axis] = (int64_t)(ndim - 1 - axis);
    return invoke_with_list(op_named(&permute_dims), self, axes, ndim);
}

PyObject *get_matrix_transpose(PyObject *self, void *unused) {
    (void)unused;
    static named_op named = {"matrix_transpose", NULL};
    return invoke_op(op_named(&named), NULL, &self, 1, NULL, 0);
}

/* Gives how many there are, or -1 unless they are a few plain ints. */
static Py_ssize_t read_plain_integers(PyObject *const *arguments, Py_ssize_t count, int64_t *list) {
    PyObject *tuple = count == 1 && PyTuple_CheckExact(*arguments) ? *arguments : NULL;
    count = tuple ? PyTuple_Size(tuple) : count;
    int overflow = count > TARRY_MAX_NDIM;
    for (Py_ssize_t i = 0; !overflow && i < count; i++) {
        PyObject *item = tuple ? PyTuple_GetItem(tuple, i) : arguments[i];
        if (!PyLong_CheckExact(item))
            return -1;
        list[i] = PyLong_AsLongLongAndOverflow(item, &overflow);
    }
    return overflow ? -1 : count;
}

static PyObject *invoke_with_integers(const tarry_op *op, PyObject *self,
                                      PyObject *const *arguments, Py_ssize_t count) {
    int64_t list[TARRY_MAX_NDIM];
    const Py_ssize_t plain = read_plain_integers(arguments, count, list);
    if (plain >= 0)
        return invoke_with_list(op, self, list, (size_t)plain);
    PyObject *given = count == 1 ? Py_NewRef(*arguments) : PyTuple_New(count);
    for (Py_ssize_t i = 0; given && count > 1 && i < count; i++)
        PyTuple_SetItem(given, i, Py_NewRef(arguments[i]));
    tarry_value value = {0};
    PyObject *result = given && read_attr(given, op->attrs, &value)
                           ? invoke_op(op, NULL, &self, 1, &value, 1)
                           : NULL;
    PyMem_Free((void *)value.list);
    Py_XDECREF(given);
    return result;
}

static PyObject *reshape_in_python(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                                   PyObject *names) {
    PyObject *method = PyObject_GetAttrString(self, "_reshape");
    PyObject *shape = method ? PyTuple_New(count) : NULL;
    PyObject *keywords = shape ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; shape && i < count; i++)
        PyTuple_SetItem(shape, i, Py_NewRef(arguments[i]));
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(names); i++) {
        if (PyDict_SetItem(keywords, PyTuple_GetItem(names, i), arguments[count + i]) != 0)
            Py_CLEAR(keywords);
    }
    PyObject *result = keywords ? PyObject_Call(method, shape, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(shape);
    Py_XDECREF(method);
    return result;
}

PyObject *reshape(PyObject *self, PyObject *const *arguments, Py_ssize_t count, PyObject *names) {
    static named_op named = {"reshape", NULL};
    if (names)
        return reshape_in_python(self, arguments, count, names);
    return invoke_with_integers(op_named(&named), self, arguments, count);
}

PyObject *transpose(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    if (count == 0 || (count == 1 && *arguments == Py_None))
        return get_reversed(self, NULL);
    return invoke_with_integers(op_named(&permute_dims), self, arguments, count);
}
