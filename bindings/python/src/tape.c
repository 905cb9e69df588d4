/* Tapes and sets of tangents as capsules, and the current checkpoint. */
#include "tape.h"

#include "base/array.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"

#define TAPE_CAPSULE "tarry.tape"
#define TANGENTS_CAPSULE "tarry.tangents"

static _Thread_local uint64_t checkpoint;

tarry_scope *in_checkpoint(tarry_scope *scope) {
    tarry_scope_set_checkpoint(scope, checkpoint);
    return scope;
}

bool is_in_checkpoint(void) {
    return checkpoint != 0;
}

/* set_checkpoint(number) gives this thread's former one. */
static PyObject *set_checkpoint(PyObject *module, PyObject *number) {
    (void)module;
    uint64_t former = checkpoint, given = PyLong_AsUnsignedLongLong(number);
    if (PyErr_Occurred())
        return NULL;
    checkpoint = given;
    return PyLong_FromUnsignedLongLong(former);
}

static void release_tape(PyObject *capsule) {
    tarry_tape_release(PyCapsule_GetPointer(capsule, TAPE_CAPSULE));
}

static int read_tape(PyObject *capsule, void *tape) {
    return (*(tarry_tape **)tape = PyCapsule_GetPointer(capsule, TAPE_CAPSULE)) != NULL;
}

static PyObject *start_tape(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    tarry_tape *tape = NULL;
    tarry_engine *engine = current_engine();
    if (!engine)
        return NULL;
    tarry_error *error = tarry_tape_start(engine, &tape);
    PyObject *capsule =
        error ? raise_error(error) : PyCapsule_New(tape, TAPE_CAPSULE, release_tape);
    if (!capsule)
        tarry_tape_release(tape);
    return capsule;
}

static PyObject *stop_tape(PyObject *module, PyObject *capsule) {
    (void)module;
    tarry_tape *tape = NULL;
    if (!read_tape(capsule, &tape))
        return NULL;
    tarry_tape_stop(tape);
    return Py_NewRef(Py_None);
}

/* watch(tape, array) */
static PyObject *watch(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_tape *tape = NULL;
    tarry_array *array = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_tape, &tape, read_array, &array))
        return NULL;
    tarry_error *error = NULL;
    MAY_BLOCK(error = tarry_tape_watch(tape, array));
    return none_or_raise(error);
}

/* backward(tape, outputs, seeds, keep), with tuples of one length. A seed may be None. */
static PyObject *backward(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_tape *tape = NULL;
    PyObject *outputs = NULL, *seeds = NULL;
    int keeps = 0;
    if (!PyArg_ParseTuple(arguments, "O&O!O!p", read_tape, &tape, &PyTuple_Type, &outputs,
                          &PyTuple_Type, &seeds, &keeps))
        return NULL;
    size_t count = (size_t)PyTuple_Size(outputs);
    tarry_array **from = read_arrays(outputs, count),
                **with = from ? read_arrays(seeds, count) : NULL;
    tarry_error *error = NULL;
    if (with)
        WITHOUT_GIL(error = tarry_tape_backward_many(tape, from, with, count,
                                                     keeps ? TARRY_BACKWARD_KEEP : 0));
    PyObject *result = with ? none_or_raise(error) : NULL;
    PyMem_Free(from);
    PyMem_Free(with);
    return result;
}

/* gradient(tape, array) */
static PyObject *gradient(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_tape *tape = NULL;
    tarry_array *array = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_tape, &tape, read_array, &array))
        return NULL;
    tarry_array *found = NULL;
    tarry_error *error = NULL;
    MAY_BLOCK(error = tarry_tape_gradient(tape, array, &found));
    return error ? raise_error(error) : wrap_array(found);
}

static void release_tangents(PyObject *capsule) {
    tarry_tangents_release(PyCapsule_GetPointer(capsule, TANGENTS_CAPSULE));
}

static int read_tangents(PyObject *capsule, void *tangents) {
    return (*(tarry_tangents **)tangents = PyCapsule_GetPointer(capsule, TANGENTS_CAPSULE)) != NULL;
}

static PyObject *start_tangents(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    tarry_tangents *tangents = NULL;
    tarry_engine *engine = current_engine();
    if (!engine)
        return NULL;
    tarry_error *error = tarry_tangents_start(engine, &tangents);
    PyObject *capsule =
        error ? raise_error(error) : PyCapsule_New(tangents, TANGENTS_CAPSULE, release_tangents);
    if (!capsule)
        tarry_tangents_release(tangents);
    return capsule;
}

static PyObject *stop_tangents(PyObject *module, PyObject *capsule) {
    (void)module;
    tarry_tangents *tangents = NULL;
    if (!read_tangents(capsule, &tangents))
        return NULL;
    tarry_tangents_stop(tangents);
    return Py_NewRef(Py_None);
}

/* set_tangent(tangents, array, tangent) */
static PyObject *set_tangent(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_tangents *tangents = NULL;
    tarry_array *array = NULL, *tangent = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", read_tangents, &tangents, read_array, &array,
                          read_array, &tangent))
        return NULL;
    tarry_error *error = NULL;
    MAY_BLOCK(error = tarry_tangents_set(tangents, array, tangent));
    return none_or_raise(error);
}

/* get_tangent(tangents, array) */
static PyObject *get_tangent(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_tangents *tangents = NULL;
    tarry_array *array = NULL, *found = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_tangents, &tangents, read_array, &array))
        return NULL;
    tarry_error *error = NULL;
    MAY_BLOCK(error = tarry_tangents_get(tangents, array, &found));
    return error ? raise_error(error) : wrap_array(found);
}

static PyObject *is_recorded(PyObject *module, PyObject *object) {
    (void)module;
    return PyBool_FromLong(tarry_array_is_recorded(existing_handle(object)));
}

static PyObject *array_version(PyObject *module, PyObject *object) {
    (void)module;
    tarry_array *array = NULL;
    return read_array(object, &array) ? PyLong_FromUnsignedLongLong(tarry_array_version(array))
                                      : NULL;
}

PyMethodDef tape_functions[] = {
    METHOD("set_checkpoint", set_checkpoint, METH_O),
    METHOD("start_tape", start_tape, METH_NOARGS),
    METHOD("stop_tape", stop_tape, METH_O),
    METHOD("watch", watch, METH_VARARGS),
    METHOD("backward", backward, METH_VARARGS),
    METHOD("gradient", gradient, METH_VARARGS),
    METHOD("start_tangents", start_tangents, METH_NOARGS),
    METHOD("stop_tangents", stop_tangents, METH_O),
    METHOD("set_tangent", set_tangent, METH_VARARGS),
    METHOD("get_tangent", get_tangent, METH_VARARGS),
    METHOD("is_recorded", is_recorded, METH_O),
    METHOD("array_version", array_version, METH_O),
    {0},
};
