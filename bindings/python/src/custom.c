/* Python functions as gradient rules. */
#include "custom.h"

#include "base/array.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/values.h"
#include "tape.h"

/* A list of the arrays, which are borrowed, with None for NULL. */
static PyObject *list_of(tarry_array *const *arrays, size_t count) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        list = append_new(list, arrays[i] ? wrap_array(tarry_array_retain(arrays[i]))
                                          : Py_NewRef(Py_None));
    return list;
}

/* Closes the scope, which owns the arrays. */
static PyObject *list_or_raise(tarry_scope *scope, tarry_array *const *arrays, size_t count) {
    PyObject *list = tarry_scope_error(scope) ? NULL : list_of(arrays, count);
    tarry_error *error = tarry_scope_close(scope);
    return error ? raise_error(error) : list;
}

/* custom_begin(inputs), with a tuple, gives a list. */
static PyObject *custom_begin(PyObject *module, PyObject *inputs) {
    (void)module;
    tarry_engine *engine = current_engine();
    Py_ssize_t size = engine ? PyTuple_Size(inputs) : -1;
    size_t count = (size_t)size;
    tarry_array **arrays = size >= 0 ? read_arrays(inputs, count) : NULL;
    if (!arrays)
        return NULL;
    tarry_scope *scope = in_checkpoint(tarry_scope_open(engine));
    MAY_BLOCK(tarry_custom_begin(scope, arrays, count, arrays));
    PyObject *list = list_or_raise(scope, arrays, count);
    PyMem_Free(arrays);
    return list;
}

static PyObject *seeds_of(const tarry_backward *step) {
    PyObject *seeds = PyList_New(0);
    for (size_t i = 0; seeds && tarry_backward_output(step, i); i++) {
        tarry_array *seed = tarry_backward_seed(step, i);
        seeds = append_new(seeds, seed ? wrap_array(tarry_array_retain(seed)) : Py_NewRef(Py_None));
    }
    return seeds;
}

static tarry_error *call_rule(tarry_scope *scope, tarry_backward *step, void *function) {
    (void)scope;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *seeds = seeds_of(step);
    PyObject *given = seeds ? PyObject_CallFunctionObjArgs(function, seeds, NULL) : NULL;
    Py_ssize_t count = given ? PyTuple_Size(given) : -1;
    tarry_array **gradients = count >= 0 ? read_arrays(given, (size_t)count) : NULL;
    tarry_error *error = gradients ? NULL : take_exception();
    for (size_t i = 0; gradients && i < (size_t)count; i++) {
        if (gradients[i])
            MAY_BLOCK(tarry_backward_give(step, i, gradients[i]));
    }
    PyMem_Free(gradients);
    Py_XDECREF(given);
    Py_XDECREF(seeds);
    PyGILState_Release(state);
    return error;
}

/* custom_end(inputs, values, rule), with tuples, gives a list. The rule takes a list of seeds, and
 * gives a tuple with an array or None for each input. */
static PyObject *custom_end(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *inputs = NULL, *values = NULL, *rule = NULL;
    tarry_engine *engine = current_engine();
    if (!engine || !PyArg_ParseTuple(arguments, "O!O!O", &PyTuple_Type, &inputs, &PyTuple_Type,
                                     &values, &rule))
        return NULL;
    size_t input_count = (size_t)PyTuple_Size(inputs), count = (size_t)PyTuple_Size(values);
    tarry_array **from = read_arrays(inputs, input_count),
                **arrays = from ? read_arrays(values, count) : NULL;
    PyObject *list = NULL;
    if (arrays) {
        tarry_custom_gradient gradient = {sizeof gradient, call_rule, Py_NewRef(rule),
                                          release_object};
        tarry_scope *scope = in_checkpoint(tarry_scope_open(engine));
        MAY_BLOCK(tarry_custom_end(scope, &gradient, from, input_count, arrays, count, arrays));
        list = list_or_raise(scope, arrays, count);
    }
    PyMem_Free(from);
    PyMem_Free(arrays);
    return list;
}

PyMethodDef custom_functions[] = {METHOD("custom_begin", custom_begin, METH_O),
                                  METHOD("custom_end", custom_end, METH_VARARGS),
                                  {0}};
