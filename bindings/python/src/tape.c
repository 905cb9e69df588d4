/* Tapes. The current one lives in a context variable, so each thread and asyncio task has its own.
 */
#include "binding.h"

#define TAPE_CAPSULE "tarry.tape"

static PyObject *variable;  /* holds a capsule, or None */
static size_t living_tapes; /* while there is none, no op need ask the variable */

static void release_tape(PyObject *capsule) {
    living_tapes--;
    tarry_tape_release(PyCapsule_GetPointer(capsule, TAPE_CAPSULE));
}

static int read_tape(PyObject *capsule, void *tape) {
    return (*(tarry_tape **)tape = PyCapsule_GetPointer(capsule, TAPE_CAPSULE)) != NULL;
}

bool use_current_tape(tarry_scope *scope) {
    if (living_tapes == 0)
        return true;
    PyObject *current = PyObject_CallMethod(variable, "get", NULL);
    tarry_tape *tape = NULL;
    bool done = current && (current == Py_None || read_tape(current, &tape));
    tarry_scope_set_tape(scope, tape);
    Py_XDECREF(current);
    return done;
}

/* create_tape(variable) */
static PyObject *create_tape(PyObject *module, PyObject *given) {
    (void)module;
    tarry_tape *tape = NULL;
    tarry_engine *engine = current_engine();
    if (!engine)
        return NULL;
    tarry_error *error = tarry_tape_create(engine, &tape);
    PyObject *capsule =
        error ? raise_error(error) : PyCapsule_New(tape, TAPE_CAPSULE, release_tape);
    if (!capsule) {
        tarry_tape_release(tape);
        return NULL;
    }
    if (!variable)
        variable = Py_NewRef(given);
    living_tapes++;
    return capsule;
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

/* backward(tape, output) */
static PyObject *backward(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_tape *tape = NULL;
    tarry_array *output = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_tape, &tape, read_array, &output))
        return NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = tarry_tape_backward(tape, output, NULL, 0));
    return none_or_raise(error);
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

PyMethodDef tape_functions[] = {
    METHOD("create_tape", create_tape, METH_O),
    METHOD("watch", watch, METH_VARARGS),
    METHOD("backward", backward, METH_VARARGS),
    METHOD("gradient", gradient, METH_VARARGS),
    {0},
};
