/* The common keys, which go straight to their op. Any other key, and any call that would fail for
 * its key or its value, is left to _indexing.py, which defines what they all mean. */
#include "indexing.h"

#include <string.h>

#include "base/array.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/python_half.h"
#include "base/values.h"
#include "guards.h"
#include "invoke.h"
#include "iterator.h"
#include "tape.h"

enum {
    MOST_ITEMS = 8
};

typedef enum {
    FAILED,   /* with an exception */
    UNCOMMON, /* for Python */
    BASIC,
    INTEGERS, /* which is basic too */
    ARRAYS,   /* of integers */
    MASK,
} key_kind;

typedef struct {
    size_t item_count;
    PyObject *operands[MOST_ITEMS + 2]; /* x, the items, and room for the values */
    int64_t position[MOST_ITEMS];
    int64_t list[4 * MOST_ITEMS]; /* for the op `index` */
    uint32_t count;
} parsed_key;

static named_op index_op = {"index", NULL};

/* Python will meet the same fault, and knows how to word it. */
static key_kind give_up(void) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return FAILED;
    PyErr_Clear();
    return UNCOMMON;
}

/* Such as NumPy's. The last type that Python took for one is remembered. */
static bool is_foreign_integer(PyObject *item) {
    static PyObject *known;
    if ((PyObject *)Py_TYPE(item) == known)
        return true;
    if (is_array(item) || !PyIndex_Check(item))
        return false;
    PyObject *answer = PyObject_CallMethod(python.indexing, "is_basic", "(O)", item);
    Py_XDECREF(answer);
    if (answer != Py_True)
        return false;
    PyObject *former = known;
    known = Py_NewRef((PyObject *)Py_TYPE(item));
    Py_XDECREF(former);
    return true;
}

/* The least integer would be taken for none. */
static int64_t bound(Py_ssize_t end) {
    return end == TARRY_NONE ? end + 1 : end;
}

static key_kind parse_basic(parsed_key *key) {
    key_kind kind = INTEGERS;
    int64_t *next = key->list;
    for (size_t i = 0; i < key->item_count; i++) {
        PyObject *item = key->operands[1 + i];
        if (PySlice_Check(item)) {
            Py_ssize_t start = 0, stop = 0, step = 0;
            if (PySlice_Unpack(item, &start, &stop, &step) != 0)
                return give_up();
            *next++ = TARRY_INDEX_SLICE;
            *next++ = bound(start);
            *next++ = bound(stop);
            *next++ = step;
            kind = BASIC;
        } else if (item == Py_None || item == Py_Ellipsis) {
            *next++ = item == Py_None ? TARRY_INDEX_NEW_AXIS : TARRY_INDEX_ELLIPSIS;
            kind = BASIC;
        } else if (PyLong_CheckExact(item) || is_foreign_integer(item)) {
            if ((key->position[i] = PyLong_AsLongLong(item)) == -1 && PyErr_Occurred())
                return give_up();
            *next++ = TARRY_INDEX_INTEGER;
            *next++ = key->position[i];
        } else {
            return PyErr_Occurred() ? give_up() : UNCOMMON;
        }
    }
    key->count = (uint32_t)(next - key->list);
    return kind;
}

static key_kind parse_arrays(const tarry_array *x, const parsed_key *key) {
    const size_t ndim = tarry_array_ndim(x);
    const tarry_device device = tarry_array_device(x);
    for (size_t i = 0; i < key->item_count; i++) {
        PyObject *item = key->operands[1 + i];
        const tarry_array *array = is_array(item) ? handle_of(item) : NULL;
        if (!array)
            return is_array(item) ? FAILED : UNCOMMON;
        if (tarry_array_dtype(array) >= TARRY_F16 ||
            (device != TARRY_CPU && tarry_array_device(array) == TARRY_CPU))
            return UNCOMMON;
        if (tarry_array_dtype(array) != TARRY_BOOL)
            continue;
        const size_t axes = tarry_array_ndim(array);
        return key->item_count == 1 && axes <= ndim &&
                       !memcmp(tarry_array_shape(array), tarry_array_shape(x),
                               axes * sizeof(int64_t))
                   ? MASK
                   : UNCOMMON;
    }
    return key->item_count <= ndim ? ARRAYS : UNCOMMON;
}

static key_kind parse(parsed_key *key, PyObject *self, PyObject *given) {
    tarry_array *x = handle_of(self);
    if (!x)
        return FAILED;
    const bool is_tuple = PyTuple_CheckExact(given);
    key->item_count = is_tuple ? (size_t)PyTuple_Size(given) : 1;
    key->operands[0] = self;
    if (key->item_count > MOST_ITEMS)
        return UNCOMMON;
    for (size_t i = 0; i < key->item_count; i++)
        key->operands[1 + i] = is_tuple ? PyTuple_GetItem(given, (Py_ssize_t)i) : given;
    if (key->item_count > 0 && Py_IS_TYPE(key->operands[1], array_type))
        return parse_arrays(x, key);
    const key_kind kind = parse_basic(key);
    if (kind < BASIC)
        return kind;
    if (!passes_guard(x, false))
        return FAILED;
    return kind == INTEGERS && key->item_count == tarry_array_ndim(x) ? INTEGERS : BASIC;
}

/* NULL, with no exception, if the key does not fit. */
static tarry_array *try_view(PyObject *self, const parsed_key *key) {
    const tarry_value list = {.kind = TARRY_VALUE_LIST, .count = key->count, .list = key->list};
    return tarry_try_view(op_named(&index_op), handle_of(self), &list, 1);
}

/* Takes the view. The result is a value of its own, as NumPy's scalar is. */
static PyObject *copy_element(PyObject *view) {
    static named_op copy = {"copy", NULL};
    PyObject *element = view ? invoke_op(op_named(&copy), NULL, &view, 1, NULL, 0) : NULL;
    Py_XDECREF(view);
    if (element)
        ((array_object *)element)->is_element = true;
    return element;
}

static bool takes_everything(PyObject *item) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (!PySlice_Check(item) || PySlice_Unpack(item, &start, &stop, &step) != 0)
        return false;
    return start == 0 && stop == PY_SSIZE_T_MAX && step == 1;
}

/* For x[:, i] and x[..., i], with any whole slices after the array. Gives NULL for another key, and
 * maybe with an exception. */
static PyObject *take(const parsed_key *key) {
    static named_op named = {"take", NULL};
    const size_t ndim = tarry_array_ndim(handle_of(key->operands[0])), count = key->item_count;
    if (count == 0 || count > MOST_ITEMS)
        return NULL;
    const bool skips = key->operands[1] == Py_Ellipsis;
    size_t place = 0; /* among the operands */
    for (size_t i = 1 + skips; i <= count; i++) {
        if (place == 0 && is_array(key->operands[i]))
            place = i;
        else if (!takes_everything(key->operands[i]))
            return NULL;
    }
    if (place == 0 || count - skips > ndim)
        return NULL;
    const tarry_dtype dtype = tarry_array_dtype(handle_of(key->operands[place]));
    const tarry_value axis = {TARRY_VALUE_INT,
                              .integer = (int64_t)(place - 1 + (skips ? ndim - count : 0))};
    if (dtype <= TARRY_BOOL || dtype >= TARRY_F16)
        return NULL;
    return invoke_op(op_named(&named), NULL, (PyObject *[]){key->operands[0], key->operands[place]},
                     2, &axis, 1);
}

static PyObject *get(PyObject *self, PyObject *given) {
    static named_op gather = {"gather", NULL}, masked_select = {"masked_select", NULL};
    parsed_key key;
    const key_kind kind = parse(&key, self, given);
    if (kind == FAILED)
        return NULL;
    if (kind == ARRAYS || kind == MASK)
        return invoke_op(op_named(kind == MASK ? &masked_select : &gather), NULL, key.operands,
                         1 + key.item_count, NULL, 0);
    tarry_element element;
    if (kind == INTEGERS && !is_in_checkpoint() &&
        tarry_element_try_read(handle_of(self), key.position, &element))
        return wrap_element(&element);
    PyObject *taken = kind == UNCOMMON ? take(&key) : NULL;
    if (taken || (kind == UNCOMMON && PyErr_Occurred() && give_up() == FAILED))
        return taken;
    tarry_array *view = kind == UNCOMMON ? NULL : try_view(self, &key);
    if (!view)
        return PyObject_CallMethod(python.indexing, "get", "OO", self, given);
    return kind == INTEGERS ? copy_element(wrap_array(view)) : wrap_array(view);
}

/* Whether it is a Python number that an op stores just as _indexing.py would. */
static bool read_plain_number(PyObject *object, tarry_dtype dtype, tarry_value *value) {
    if (PyFloat_CheckExact(object)) {
        *value = (tarry_value){.kind = TARRY_VALUE_FLOAT, .real = PyFloat_AsDouble(object)};
        return dtype >= TARRY_F16;
    }
    if (PyComplex_CheckExact(object))
        return read_number(object, true, value) && dtype >= TARRY_C64;
    if (!PyLong_CheckExact(object) && !PyBool_Check(object))
        return false;
    int overflow = 0;
    *value = (tarry_value){.kind = PyBool_Check(object) ? TARRY_VALUE_BOOL : TARRY_VALUE_INT,
                           .integer = PyLong_AsLongLongAndOverflow(object, &overflow)};
    if (overflow || dtype == TARRY_BOOL || dtype >= TARRY_F16)
        return !overflow;
    const bool is_signed = dtype < TARRY_U8;
    const int64_t size = is_signed && value->integer < 0 ? ~value->integer : value->integer;
    return size >= 0 &&
           (uint64_t)size <= UINT64_MAX >> (64 - 8 * tarry_dtype_size(dtype) + is_signed);
}

static bool broadcasts_to(const tarry_array *from, const tarry_array *to) {
    const size_t ndim = tarry_array_ndim(from), added = tarry_array_ndim(to) - ndim;
    const int64_t *own = tarry_array_shape(from), *wanted = tarry_array_shape(to);
    bool fits = ndim <= tarry_array_ndim(to);
    for (size_t axis = 0; fits && axis < ndim; axis++)
        fits = own[axis] == 1 || own[axis] == wanted[added + axis];
    return fits;
}

/* Takes the view. A plain copy needs no scope, where nothing could refuse it or watch it. */
static PyObject *store(tarry_array *view, PyObject *value) {
    static named_op astype = {"astype", NULL};
    tarry_array *values = existing_handle(value);
    if (tarry_array_dtype(values) == tarry_array_dtype(view) && tarry_array_is_writable(view) &&
        !is_in_checkpoint() && !has_guards() && !tarry_array_is_synchronous(view) &&
        !tarry_array_is_synchronous(values)) {
        tarry_error *error = NULL;
        MAY_BLOCK(error = tarry_array_copy(view, values));
        tarry_array_release(view);
        return none_or_raise(error);
    }
    const tarry_value dtype = {.kind = TARRY_VALUE_INT, .integer = tarry_array_dtype(view)};
    PyObject *to = wrap_array(view);
    PyObject *result = to ? invoke_op(op_named(&astype), to, &value, 1, &dtype, 1) : NULL;
    Py_XDECREF(to);
    return result;
}

/* Whether values need no cast and no axes before they are scattered. */
static bool are_ready_to_scatter(const tarry_array *values, const tarry_array *x,
                                 const parsed_key *key, key_kind kind) {
    size_t ndim = 0;
    for (size_t i = 0; i < key->item_count; i++) {
        const size_t own = tarry_array_ndim(handle_of(key->operands[1 + i]));
        ndim = own > ndim ? own : ndim;
    }
    ndim += tarry_array_ndim(x) - key->item_count;
    return tarry_array_dtype(values) == tarry_array_dtype(x) &&
           (tarry_array_ndim(values) == 0 || (kind == ARRAYS && tarry_array_ndim(values) == ndim));
}

/* Gives a new reference to anything, or NULL if it raised. */
static PyObject *assign(PyObject *self, PyObject *given, PyObject *value) {
    static named_op scatter = {"scatter", NULL}, masked_scatter = {"masked_scatter", NULL};
    parsed_key key;
    const key_kind kind = parse(&key, self, given);
    const tarry_array *values = NULL;
    if (kind == FAILED || (is_array(value) && !(values = handle_of(value))))
        return NULL;
    tarry_array *x = handle_of(self);
    tarry_value number;
    const bool is_plain = !values && read_plain_number(value, tarry_array_dtype(x), &number);
    if (kind == INTEGERS && is_plain && !is_in_checkpoint() && !has_guards() &&
        tarry_element_try_write(x, key.position, &number))
        return Py_NewRef(Py_None);
    if ((kind == ARRAYS || kind == MASK) &&
        (is_plain || (values && are_ready_to_scatter(values, x, &key, kind)))) {
        key.operands[1 + key.item_count] = value;
        return invoke_op(op_named(kind == MASK ? &masked_scatter : &scatter), self, key.operands,
                         2 + key.item_count, NULL, 0);
    }
    tarry_array *view = kind == BASIC || kind == INTEGERS ? try_view(self, &key) : NULL;
    if (view && (is_plain || (values && broadcasts_to(values, view))))
        return store(view, value);
    tarry_array_release(view);
    return PyObject_CallMethod(python.indexing, "assign", "OOO", self, given, value);
}

static int set(PyObject *self, PyObject *given, PyObject *value) {
    PyObject *result = value
                           ? assign(self, given, value)
                           : PyErr_Format(PyExc_TypeError, "an array's elements cannot be deleted");
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static Py_ssize_t length(PyObject *self) {
    const tarry_array *array = ((array_object *)self)->array;
    if (tarry_array_ndim(array) > 0)
        return (Py_ssize_t)*tarry_array_shape(array);
    PyErr_SetString(PyExc_TypeError, "a 0-d array has no length");
    return -1;
}

static PyObject *get_item(PyObject *self, Py_ssize_t place) {
    PyObject *key = PyLong_FromSsize_t(place), *item = key ? get(self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

static int set_item(PyObject *self, Py_ssize_t place, PyObject *value) {
    PyObject *key = PyLong_FromSsize_t(place);
    const int status = key ? set(self, key, value) : -1;
    Py_XDECREF(key);
    return status;
}

const PyType_Slot indexing_slots[] = {
    {Py_mp_subscript, get},     {Py_mp_ass_subscript, set},
    {Py_mp_length, length},     {Py_sq_item, get_item},
    {Py_sq_ass_item, set_item}, {Py_sq_length, length},
    {Py_tp_iter, iterate},      {0},
};
