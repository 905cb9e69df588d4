/* Converts an element that is ready. Waiting, and every refusal, is left to _items.py. */
#include "items.h"

#include "base/array.h"
#include "base/python_half.h"
#include "base/values.h"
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

/* Takes the number, which may be NULL. */
static PyObject *convert(PyObject *(*function)(PyObject *number), PyObject *number) {
    PyObject *converted = number ? function(number) : NULL;
    Py_XDECREF(number);
    return converted;
}

static int to_bool(PyObject *self) {
    const tarry_value value = try_read(self, true);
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
