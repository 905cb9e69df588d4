/* The op table as Python data, from which the functions are generated. */
#include "table.h"

#include <string.h>

#include "base/values.h"

static PyObject *describe_params(const tarry_param *params, size_t count) {
    PyObject *list = PyList_New(0);
    for (const tarry_param *param = params; list && count-- > 0; param++)
        list = append_new(list, Py_BuildValue("sIINz", param->name, param->type, param->flags,
                                              describe_value(&param->initial), param->choices));
    return list;
}

/* The role and the set of dtypes of each input. A list shows those of a first, a middle and a last
 * array. */
static PyObject *describe_operands(const tarry_op *op) {
    bool is_list = op->input_count == 1 && op->inputs->type == TARRY_PARAM_ARRAYS;
    size_t count = is_list ? 3 : op->input_count;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        list = append_new(list, Py_BuildValue("II", tarry_table_role(op, i, count),
                                              tarry_table_dtypes(op, i, count)));
    return list;
}

static PyObject *describe_op(const tarry_op *op) {
    PyObject *outputs = PyList_New(0);
    for (size_t i = 0; outputs && i < op->output_count; i++)
        outputs = append_new(outputs, PyUnicode_FromString(op->outputs[i]));
    return Py_BuildValue(
        "ssNNNKINN", op->name, op->doc, describe_params(op->inputs, op->input_count),
        describe_params(op->attrs, op->attr_count), outputs, (unsigned long long)op->flags,
        tarry_table_kind(op), describe_operands(op), PyBool_FromLong(tarry_table_has_gradient(op)));
}

static PyObject *table(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *rows = PyList_New(0);
    for (size_t i = 0; rows && tarry_table_at(i); i++)
        rows = append_new(rows, describe_op(tarry_table_at(i)));
    return rows;
}

/* group_size(scheme, bytes), which is 0 for an unknown scheme too */
static PyObject *group_size(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name = NULL;
    long long bytes = 0;
    if (!PyArg_ParseTuple(arguments, "sL", &name, &bytes))
        return NULL;
    tarry_scheme scheme = 0;
    while (tarry_scheme_name(scheme) && strcmp(tarry_scheme_name(scheme), name) != 0)
        scheme++;
    return PyLong_FromLongLong(tarry_scheme_group_size(scheme, bytes));
}

/* set_lapack(path), which does nothing if the host has already used another */
static PyObject *set_lapack(PyObject *module, PyObject *path) {
    (void)module;
    const char *text = PyBytes_AsString(path);
    if (text)
        tarry_error_release(tarry_linalg_set_library(text));
    return text ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef table_functions[] = {METHOD("table", table, METH_NOARGS),
                                 METHOD("group_size", group_size, METH_VARARGS),
                                 METHOD("set_lapack", set_lapack, METH_O),
                                 {0}};
