/* The readers of dtypes, numbers and attributes, and generators as capsules. */
#include "values.h"

#include <fenv.h>
#include <string.h>

#include "array.h"
#include "errors.h"
#include "python_half.h"

#define GENERATOR_CAPSULE "tarry.generator"

static bool find_dtype(PyObject *object, tarry_dtype *dtype) {
    for (*dtype = TARRY_C128; *dtype != TARRY_NO_DTYPE; (*dtype)--) {
        if (PyTuple_GetItem(python.dtypes, *dtype) == object)
            return true;
    }
    return false;
}

int read_dtype(PyObject *object, void *dtype) {
    if (find_dtype(object, dtype))
        return 1;
    PyObject *named = PyObject_CallFunctionObjArgs(python.as_dtype, object, NULL);
    bool found = named && find_dtype(named, dtype);
    Py_XDECREF(named);
    return found;
}

static bool read_float(PyObject *object, tarry_value *value) {
    *value = (tarry_value){.kind = TARRY_VALUE_FLOAT, .real = PyFloat_AsDouble(object)};
    return value->real != -1 || !PyErr_Occurred();
}

bool read_number(PyObject *object, bool as_float, tarry_value *value) {
    if (!PyFloat_CheckExact(object) && !PyLong_Check(object) && PyComplex_Check(object)) {
        *value = complex_value(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
        return true;
    }
    if (!PyLong_Check(object))
        return read_float(object, value);
    int overflow = 0;
    *value = (tarry_value){.kind = PyBool_Check(object) ? TARRY_VALUE_BOOL : TARRY_VALUE_INT,
                           .integer = PyLong_AsLongLongAndOverflow(object, &overflow)};
    if (!overflow)
        return true;
    *value = (tarry_value){.kind = TARRY_VALUE_UINT,
                           .integer = (int64_t)PyLong_AsUnsignedLongLong(object)};
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    if (as_float)
        return read_float(object, value);
    PyErr_SetString(PyExc_OverflowError, "the integer does not fit in 64 bits");
    return false;
}

/* A NumPy scalar or a 0-d array keeps its kind. */
static bool read_scalar(PyObject *object, tarry_value *value) {
    if (PyLong_Check(object) || PyFloat_Check(object) || !PyObject_HasAttrString(object, "item"))
        return read_number(object, true, value);
    PyObject *number = PyObject_CallMethod(object, "item", NULL);
    bool done = number && read_number(number, true, value);
    Py_XDECREF(number);
    return done;
}

/* NumPy's complex scalars would give float() their real part. */
static bool read_real(PyObject *object, const tarry_param *param, tarry_value *value) {
    if (PyLong_Check(object))
        return read_float(object, value);
    if (!read_scalar(object, value))
        return false;
    if (value->kind == TARRY_VALUE_COMPLEX)
        PyErr_Format(PyExc_TypeError, "%s must be real, not %R", param->name, object);
    return value->kind != TARRY_VALUE_COMPLEX;
}

static bool read_integer(PyObject *object, int64_t *integer) {
    *integer = PyLong_AsLongLong(object);
    return *integer != -1 || !PyErr_Occurred();
}

/* A diagonal that 64 bits cannot count to is as far outside any matrix as the last that they can.
 */
static bool read_diagonal(PyObject *object, int64_t *integer) {
    int overflow = 0;
    *integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
        *integer = overflow * INT64_MAX;
    return *integer != -1 || !PyErr_Occurred();
}

static bool read_list(PyObject *object, tarry_value *value) {
    if (PyLong_Check(object) || PySequence_Size(object) < 0) {
        PyErr_Clear();
        value->kind = TARRY_VALUE_INT;
        return read_integer(object, &value->integer);
    }
    PyObject *items = PySequence_Tuple(object);
    if (!items)
        return false;
    Py_ssize_t count = PyTuple_Size(items);
    int64_t *list = count <= UINT32_MAX ? PyMem_Calloc((size_t)count + 1, sizeof *list) : NULL;
    *value = (tarry_value){.kind = TARRY_VALUE_LIST, .count = (uint32_t)count, .list = list};
    bool done = list || raise_no_memory();
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = read_integer(PyTuple_GetItem(items, i), &list[i]);
    Py_DECREF(items);
    return done;
}

static bool read_choice(PyObject *object, const tarry_param *param, int64_t *index) {
    Py_ssize_t length = 0;
    const char *name = PyUnicode_AsUTF8AndSize(object, &length);
    if (!name)
        return false;
    for (const char *choice = param->choices; *choice; (*index)++) {
        size_t choice_length = strcspn(choice, "|");
        if (choice_length == (size_t)length && memcmp(choice, name, choice_length) == 0)
            return true;
        choice += choice_length + (choice[choice_length] != '\0');
    }
    PyErr_Format(PyExc_ValueError, "%s is %R, but must be one of %s", param->name, object,
                 param->choices);
    return false;
}

/* The caller's object keeps the capsule alive. */
static bool read_generator(PyObject *object, const tarry_param *param, tarry_value *value) {
    PyObject *capsule = PyObject_GetAttrString(object, "_generator");
    *value = (tarry_value){.kind = TARRY_VALUE_GENERATOR,
                           .generator =
                               capsule ? PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE) : NULL};
    Py_XDECREF(capsule);
    if (!value->generator)
        PyErr_Format(PyExc_TypeError, "%s must be a tarry.Generator, not %R", param->name, object);
    return value->generator;
}

/* Another library's number may be masked, or have a unit. */
static bool check_plain(PyObject *object) {
    if (object == Py_None || PyLong_Check(object) || PyFloat_CheckExact(object) ||
        PyTuple_Check(object) || PyList_Check(object))
        return true;
    PyObject *result = PyObject_CallFunctionObjArgs(python.check_plain, object, NULL);
    Py_XDECREF(result);
    return result;
}

static bool check_constant(PyObject *object, const tarry_param *param) {
    if (!tarry_array_is_recorded(existing_handle(object)))
        return true;
    PyErr_Format(PyExc_TypeError,
                 "%s takes a number, in which an array that is being differentiated would lose its "
                 "gradient; apply it with an op, or pass its tarry.stop_gradient for a constant",
                 param->name);
    return false;
}

bool read_attr(PyObject *object, const tarry_param *param, tarry_value *value) {
    *value = (tarry_value){.kind = object == Py_None ? TARRY_VALUE_NONE : TARRY_VALUE_INT};
    tarry_dtype dtype = TARRY_NO_DTYPE;
    if (param->type < TARRY_PARAM_DTYPE && !check_plain(object))
        return false;
    switch (object == Py_None ? 0 : param->type) {
    case TARRY_PARAM_BOOL:
        return (value->integer = PyObject_IsTrue(object)) >= 0;
    case TARRY_PARAM_INT:
        if (strcmp(param->name, "k") == 0 || strcmp(param->name, "offset") == 0)
            return read_diagonal(object, &value->integer);
        return read_integer(object, &value->integer);
    case TARRY_PARAM_AXIS:
        return read_integer(object, &value->integer);
    case TARRY_PARAM_FLOAT:
        return check_constant(object, param) && read_real(object, param, value);
    case TARRY_PARAM_SCALAR:
        return check_constant(object, param) && read_scalar(object, value);
    case TARRY_PARAM_AXES:
    case TARRY_PARAM_SHAPE:
    case TARRY_PARAM_INTS:
        return read_list(object, value);
    case TARRY_PARAM_DTYPE:
        return read_dtype(object, &dtype) && (value->integer = dtype);
    case TARRY_PARAM_CHOICE:
        return read_choice(object, param, &value->integer);
    case TARRY_PARAM_GENERATOR:
        return read_generator(object, param, value);
    default:
        return true;
    }
}

const char *read_text(PyObject *object) {
    Py_ssize_t length = 0;
    const char *text = PyUnicode_AsUTF8AndSize(object, &length);
    if (text && strlen(text) != (size_t)length) {
        PyErr_Format(PyExc_ValueError, "%R has a NUL character", object);
        return NULL;
    }
    return text;
}

PyObject *describe_value(const tarry_value *value) {
    switch (value->kind) {
    case TARRY_VALUE_BOOL:
        return PyBool_FromLong(value->integer != 0);
    case TARRY_VALUE_INT:
        return PyLong_FromLongLong(value->integer);
    case TARRY_VALUE_UINT:
        return PyLong_FromUnsignedLongLong((uint64_t)value->integer);
    case TARRY_VALUE_FLOAT:
        return PyFloat_FromDouble(value->real);
    case TARRY_VALUE_COMPLEX:
        return PyComplex_FromDoubles(value->real, imaginary_part(value));
    default:
        return Py_NewRef(Py_None);
    }
}

PyObject *append_new(PyObject *list, PyObject *item) {
    if (!item || PyList_Append(list, item) != 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

static void release_generator(PyObject *capsule) {
    tarry_generator_release(PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE));
}

static PyObject *create_generator(PyObject *module, PyObject *given) {
    (void)module;
    unsigned long long seed = PyLong_AsUnsignedLongLong(given);
    if (PyErr_Occurred())
        return NULL;
    tarry_generator *generator = NULL;
    tarry_error *error = tarry_generator_create(seed, &generator);
    PyObject *capsule =
        error ? raise_error(error) : PyCapsule_New(generator, GENERATOR_CAPSULE, release_generator);
    if (!capsule)
        tarry_generator_release(generator);
    return capsule;
}

static PyObject *get_generator_state(PyObject *module, PyObject *capsule) {
    (void)module;
    tarry_generator *generator = PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE);
    if (!generator)
        return NULL;
    uint64_t seed = 0;
    uint64_t count = 0;
    tarry_error *error = tarry_generator_get_state(generator, &seed, &count);
    return error ? raise_error(error)
                 : Py_BuildValue("KK", (unsigned long long)seed, (unsigned long long)count);
}

/* set_generator_state(capsule, seed, count) */
static PyObject *set_generator_state(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL;
    unsigned long long seed = 0;
    unsigned long long count = 0;
    if (!PyArg_ParseTuple(arguments, "OKK", &capsule, &seed, &count))
        return NULL;
    tarry_generator *generator = PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE);
    return generator ? none_or_raise(tarry_generator_set_state(generator, seed, count)) : NULL;
}

static PyObject *promote(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_dtype first = TARRY_NO_DTYPE;
    tarry_dtype second = TARRY_NO_DTYPE;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_dtype, &first, read_dtype, &second))
        return NULL;
    return Py_XNewRef(PyTuple_GetItem(python.dtypes, tarry_dtype_promote(first, second)));
}

/* convert(function, format, data): calls the function in the default floating-point environment. */
static PyObject *convert(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    if (count != 3)
        return PyErr_Format(PyExc_TypeError, "convert takes 3 arguments, not %zd", count);
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    PyObject *result = PyObject_CallFunctionObjArgs(arguments[0], arguments[1], arguments[2], NULL);
    fesetenv(&hosts);
    return result;
}

PyMethodDef value_functions[] = {
    METHOD("convert", convert, METH_FASTCALL),
    METHOD("create_generator", create_generator, METH_O),
    METHOD("get_generator_state", get_generator_state, METH_O),
    METHOD("set_generator_state", set_generator_state, METH_VARARGS),
    METHOD("promote", promote, METH_VARARGS),
    {0},
};
