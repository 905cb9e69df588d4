/* One call of an op: its scope, its converted inputs and its results. */
#include "invoke.h"

#include "base/array.h"
#include "base/devices.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/python_half.h"
#include "base/values.h"
#include "guards.h"
#include "numbers.h"
#include "tape.h"

enum {
    FEW = 8,
    MAX_ATTRS = 16
};

/* One call's arrays: its inputs, then its results. */
typedef struct {
    const tarry_op *op;
    tarry_scope *scope;
    tarry_array **arrays;
    const tarry_array *destination;
    tarry_dtype rounding; /* see op_inputs */
    PyObject *converted;  /* NULL, or a list that keeps arrays made from other objects alive */
} call;

/* One scope is kept between calls. A call takes it, since Python code may run in the midst of one.
 */
static struct {
    tarry_engine *engine;
    tarry_scope *scope;
} spare;

static tarry_scope *take_scope(tarry_engine *engine) {
    tarry_scope *scope = spare.engine == engine ? spare.scope : NULL;
    spare.engine = engine;
    spare.scope = NULL;
    return scope ? scope : tarry_scope_open(engine);
}

static tarry_error *return_scope(tarry_scope *scope) {
    tarry_error *error = tarry_scope_reset(scope);
    if (spare.scope)
        tarry_error_release(tarry_scope_close(scope));
    else
        spare.scope = scope;
    return error;
}

/* Where the op will run, for all that its arrays tell. */
static tarry_device find_device(const call *self, PyObject *const *inputs, size_t count) {
    tarry_device device = tarry_array_device(self->destination);
    for (size_t i = 0; device == TARRY_CPU && i < count; i++)
        device = tarry_array_device(existing_handle(inputs[i]));
    return device;
}

static tarry_array *convert_other(call *self, PyObject *object, tarry_device device) {
    if (!self->converted && !(self->converted = PyList_New(0)))
        return NULL;
    PyObject *made = PyObject_CallFunction(python.as_array, "ON", object, name_of_device(device));
    bool kept = made && PyList_Append(self->converted, made) == 0;
    Py_XDECREF(made);
    tarry_array *array = NULL;
    return kept && read_array(made, &array) ? array : NULL;
}

static bool convert_inputs(call *self, PyObject *const *inputs, size_t count) {
    bool has_numbers = false;
    tarry_device device = -1;
    for (size_t i = 0; i < count; i++) {
        self->arrays[i] = existing_handle(inputs[i]);
        if (self->arrays[i] || inputs[i] == Py_None)
            continue;
        if (is_number(inputs[i])) {
            has_numbers = true;
            continue;
        }
        if (is_array(inputs[i])) {
            self->arrays[i] = handle_of(inputs[i]);
        } else {
            device = device < 0 ? find_device(self, inputs, count) : device;
            self->arrays[i] = convert_other(self, inputs[i], device);
        }
        if (!self->arrays[i])
            return false;
    }
    op_inputs numbers = {self->op, inputs, self->arrays, count, TARRY_NO_DTYPE};
    bool done = !has_numbers || convert_numbers(&numbers, self->scope);
    self->rounding = numbers.rounding;
    return done;
}

static PyObject *wrap_results(const tarry_op *op, tarry_array **results, size_t count) {
    if (op->output_count == 1 && !(op->flags & TARRY_OP_LIST))
        return wrap_array(tarry_array_retain(results[0]));
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *result = wrap_array(tarry_array_retain(results[i]));
        if (!result || PyTuple_SetItem(tuple, (Py_ssize_t)i, result) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static tarry_array *narrow(const call *self, tarry_array *result) {
    const tarry_dtype dtype = tarry_array_dtype(result);
    if (dtype != TARRY_F64 && dtype != TARRY_C128)
        return result;
    return tarry_op_astype(self->scope, result, dtype == TARRY_F64 ? self->rounding : TARRY_C64);
}

static PyObject *make_results(const call *self, size_t input_count, const tarry_value *attrs,
                              size_t attr_count) {
    const tarry_op *op = self->op;
    size_t count = op->output_count;
    if (op->flags & TARRY_OP_LIST)
        count = tarry_invoke_count(self->scope, op, self->arrays, input_count, attrs, attr_count);
    tarry_array *few[FEW];
    tarry_array **results = count <= FEW ? few : PyMem_Calloc(count, sizeof(tarry_array *));
    if (!results)
        return PyErr_NoMemory();
    bool done = false;
    /* An op that waits for its input goes on to work on this thread. */
    LENDING_GIL(op->flags & TARRY_OP_WAITS ? PyEval_SaveThread() : NULL,
                done = tarry_invoke(self->scope, op, self->arrays, input_count, attrs, attr_count,
                                    results));
    if (done && self->rounding != TARRY_NO_DTYPE)
        MAY_BLOCK(done = (*results = narrow(self, *results)) != NULL);
    PyObject *wrapped = done ? wrap_results(op, results, count) : NULL;
    if (results != few)
        PyMem_Free(results);
    return wrapped;
}

static PyObject *invoke_in_scope(tarry_device device, const tarry_op *op, PyObject *to,
                                 PyObject *const *inputs, size_t input_count,
                                 const tarry_value *attrs, size_t attr_count) {
    tarry_array *destination = NULL;
    tarry_engine *engine = current_engine();
    if (!engine || (to && !read_array(to, &destination)))
        return NULL;
    tarry_array *few[FEW];
    call self = {.op = op,
                 .destination = destination,
                 .arrays =
                     input_count <= FEW ? few : PyMem_Calloc(input_count, sizeof(tarry_array *))};
    if (!self.arrays)
        return PyErr_NoMemory();
    self.scope = in_checkpoint(take_scope(engine));
    if (device != TARRY_CPU)
        tarry_scope_set_device(self.scope, device);

    PyObject *result = NULL;
    bool is_ready = convert_inputs(&self, inputs, input_count) && passes_guard(destination, true);
    for (size_t i = 0; is_ready && i < input_count; i++)
        is_ready = passes_guard(existing_handle(inputs[i]), false);
    if (is_ready) {
        bool stored = false;
        if (to)
            MAY_BLOCK(stored = tarry_invoke_into(self.scope, op, destination, self.arrays,
                                                 input_count, attrs, attr_count));
        else
            result = make_results(&self, input_count, attrs, attr_count);
        if (stored)
            result = Py_NewRef(to);
    }
    if (device != TARRY_CPU)
        tarry_scope_set_device(self.scope, TARRY_CPU);
    tarry_error *error = return_scope(self.scope);
    Py_XDECREF(self.converted);
    if (self.arrays != few)
        PyMem_Free(self.arrays);
    return error ? raise_error(error) : result;
}

PyObject *invoke_op(const tarry_op *op, PyObject *to, PyObject *const *inputs, size_t input_count,
                    const tarry_value *attrs, size_t attr_count) {
    const bool may_view = op->flags & TARRY_OP_VIEW && !to && input_count == 1 && !has_guards();
    tarry_array *view =
        may_view ? tarry_try_view(op, existing_handle(*inputs), attrs, attr_count) : NULL;
    return view ? wrap_array(view)
                : invoke_in_scope(TARRY_CPU, op, to, inputs, input_count, attrs, attr_count);
}

static inline PyObject *read_and_invoke(tarry_device device, PyObject *const *arguments,
                                        Py_ssize_t given) {
    const tarry_op *op = given >= 2 ? tarry_table_at(PyLong_AsSize_t(arguments[0])) : NULL;
    if (!op || op->attr_count > MAX_ATTRS || (size_t)given < 2 + op->attr_count)
        return PyErr_Format(PyExc_TypeError,
                            "invoke needs an op's index, out, its inputs and all its attributes");
    size_t input_count = (size_t)given - 2 - op->attr_count;
    tarry_value attrs[MAX_ATTRS];
    size_t read = 0;
    bool done = true;
    for (; done && read < op->attr_count; read++)
        done = read_attr(arguments[2 + input_count + read], &op->attrs[read], &attrs[read]);
    PyObject *to = arguments[1] == Py_None ? NULL : arguments[1];
    PyObject *result = NULL;
    if (done)
        result = device == TARRY_CPU
                     ? invoke_op(op, to, arguments + 2, input_count, attrs, read)
                     : invoke_in_scope(device, op, to, arguments + 2, input_count, attrs, read);
    while (read-- > 0)
        PyMem_Free((void *)attrs[read].list);
    return result;
}

/* invoke(index, out, *inputs, *attrs), with every attribute of the op at that index of the table.
 */
static PyObject *invoke(PyObject *module, PyObject *const *arguments, Py_ssize_t given) {
    (void)module;
    return read_and_invoke(TARRY_CPU, arguments, given);
}

/* invoke_on(device, index, out, *attrs), for an op without inputs. */
static PyObject *invoke_on(PyObject *module, PyObject *const *arguments, Py_ssize_t given) {
    (void)module;
    tarry_device device = TARRY_CPU;
    if (given < 3)
        return PyErr_Format(PyExc_TypeError, "invoke_on needs a device, an op's index and out");
    if (!read_device(arguments[0], &device))
        return NULL;
    const tarry_device home = tarry_array_device(existing_handle(arguments[2]));
    if (is_array(arguments[2]) && home != device)
        return PyErr_Format(PyExc_ValueError, "the device is %s, but out is on %s",
                            tarry_device_name(device), tarry_device_name(home));
    return read_and_invoke(device, arguments + 1, given - 1);
}

PyMethodDef invoke_functions[] = {
    METHOD("invoke", invoke, METH_FASTCALL), METHOD("invoke_on", invoke_on, METH_FASTCALL), {0}};
