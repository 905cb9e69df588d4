/* Makes lists, and converts a single element that is ready. Waiting for one, and every refusal, is
 * left to _items.py. */
#include "items.h"

#include <string.h>

#include "base/array.h"
#include "base/python_half.h"
#include "base/values.h"
#include "bytes.h"
#include "guards.h"
#include "tasks.h"

/* Gives none if it is not that simple. */
static tarry_value try_read(PyObject *self, bool may_have_axes) {
    static const int64_t origin[TARRY_MAX_NDIM];
    const array_object *object = (array_object *)self;
    tarry_array *array = object->array;
    if (!array)
        return tarry_element_value(running_task ? NULL : &object->element);
    tarry_element element;
    const bool is_single =
        may_have_axes ? tarry_array_size(array) == 1 : tarry_array_ndim(array) == 0;
    const bool is_read =
        is_single && !has_guards() && tarry_element_try_read(array, origin, &element);
    return tarry_element_value(is_read ? &element : NULL);
}

static PyObject *in_python(const char *function, PyObject *self) {
    return PyObject_CallMethod(python.items, function, "(O)", self);
}

PyObject *to_item(PyObject *self, PyObject *unused) {
    (void)unused;
    const tarry_value value = try_read(self, true);
    return value.kind ? describe_value(&value) : in_python("item", self);
}

/* The bytes are followed by room for a whole `bits`. */
static inline tarry_value read_real(const char *bytes, tarry_dtype dtype, size_t width) {
    tarry_element element = {.dtype = dtype};
    memcpy(&element.bits, bytes, sizeof element.bits);
    element.bits &= UINT64_MAX >> (64 - 8 * width);
    return tarry_element_value(&element);
}

static tarry_value read_complex(const char *bytes, size_t width) {
    const tarry_dtype part = width == 2 * sizeof(float) ? TARRY_F32 : TARRY_F64;
    return complex_value(read_real(bytes, part, width / 2).real,
                         read_real(bytes + width / 2, part, width / 2).real);
}

static PyObject *list_numbers(const char *bytes, Py_ssize_t count, tarry_dtype dtype) {
    const size_t width = tarry_dtype_size(dtype);
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++, bytes += width) {
        const tarry_value value =
            dtype >= TARRY_C64 ? read_complex(bytes, width) : read_real(bytes, dtype, width);
        PyObject *number = describe_value(&value);
        if (!number || PyList_SetItem(list, i, number) != 0)
            Py_CLEAR(list);
    }
    return list;
}

/* Takes the items, and cuts them into a list for each position before the axis. */
static PyObject *nest(PyObject *items, const int64_t *shape, size_t axis) {
    Py_ssize_t count = 1;
    for (size_t i = 0; i < axis; i++)
        count *= shape[i];
    PyObject *lists = PyList_New(count);
    for (Py_ssize_t i = 0; lists && i < count; i++) {
        PyObject *list = PyList_GetSlice(items, i * shape[axis], (i + 1) * shape[axis]);
        if (!list || PyList_SetItem(lists, i, list) != 0)
            Py_CLEAR(lists);
    }
    Py_DECREF(items);
    return lists;
}

PyObject *to_list(PyObject *self, PyObject *unused) {
    (void)unused;
    tarry_array *array = handle_of(self);
    if (!array)
        return NULL;
    const tarry_dtype dtype = tarry_array_dtype(array);
    const size_t count = (size_t)tarry_array_size(array), size = count * tarry_dtype_size(dtype);
    char *bytes = PyMem_Calloc(size + sizeof(uint64_t), 1);
    if (!bytes)
        return PyErr_NoMemory();
    PyObject *items =
        read_elements(array, bytes, size) ? list_numbers(bytes, (Py_ssize_t)count, dtype) : NULL;
    PyMem_Free(bytes);
    const size_t ndim = tarry_array_ndim(array);
    for (size_t axis = ndim; items && axis > 1; axis--)
        items = nest(items, tarry_array_shape(array), axis - 1);
    if (!items || ndim > 0)
        return items;
    PyObject *only = Py_NewRef(PyList_GetItem(items, 0));
    Py_DECREF(items);
    return only;
}

/* Takes the number, which may be NULL. */
static PyObject *convert(PyObject *(*function)(PyObject *number), PyObject *number) {
    PyObject *converted = number ? function(number) : NULL;
    Py_XDECREF(number);
    return converted;
}

static int to_bool(PyObject *self) {
    const tarry_value value = try_read(self, true);
    if (value.kind == TARRY_VALUE_COMPLEX)
        return value.real != 0 || imaginary_part(&value) != 0;
    if (value.kind)
        return value.kind == TARRY_VALUE_FLOAT ? value.real != 0 : value.integer != 0;
    PyObject *number = in_python("to_bool", self);
    const int truth = number ? PyObject_IsTrue(number) : -1;
    Py_XDECREF(number);
    return truth;
}

static PyObject *to_int(PyObject *self) {
    const tarry_value value = try_read(self, false);
    return value.kind ? convert(PyNumber_Long, describe_value(&value)) : in_python("to_int", self);
}

static PyObject *to_float(PyObject *self) {
    const tarry_value value = try_read(self, false);
    if (value.kind == TARRY_VALUE_FLOAT)
        return PyFloat_FromDouble(value.real);
    return value.kind ? convert(PyNumber_Float, describe_value(&value))
                      : in_python("to_float", self);
}

static PyObject *to_index(PyObject *self) {
    const tarry_value value = try_read(self, false);
    const bool is_integer = value.kind == TARRY_VALUE_INT || value.kind == TARRY_VALUE_UINT;
    return is_integer ? describe_value(&value) : in_python("to_index", self);
}

const PyType_Slot item_slots[] = {
    {Py_nb_bool, to_bool},
    {Py_nb_int, to_int},
    {Py_nb_float, to_float},
    {Py_nb_index, to_index},
    {0},
};
