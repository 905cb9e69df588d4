/* Graphs. Names cross over as bytes, since a model's need not be UTF-8. */
#include "graph.h"

#include "base/array.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/python_half.h"
#include "base/values.h"
#include "tape.h"

#define GRAPH_CAPSULE "tarry.graph"

static void release_graph(PyObject *capsule) {
    tarry_graph_release(PyCapsule_GetPointer(capsule, GRAPH_CAPSULE));
}

static int read_graph(PyObject *capsule, void *graph) {
    return (*(tarry_graph **)graph = PyCapsule_GetPointer(capsule, GRAPH_CAPSULE)) != NULL;
}

/* load_onnx(path, fast_math, map) */
static PyObject *load_onnx(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path = NULL;
    int fast_math = 0;
    int map = 0;
    tarry_engine *engine = current_engine();
    if (!engine || !PyArg_ParseTuple(arguments, "ypp", &path, &fast_math, &map))
        return NULL;
    tarry_graph_options options = {sizeof options,
                                   .flags = (fast_math ? TARRY_GRAPH_FAST_MATH : 0) |
                                            (map ? TARRY_GRAPH_MAP_WEIGHTS : 0)};
    tarry_graph *graph = NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = tarry_onnx_load(engine, path, &options, &graph));
    PyObject *capsule = error || PyErr_Occurred()
                            ? raise_error(error)
                            : PyCapsule_New(graph, GRAPH_CAPSULE, release_graph);
    if (!capsule)
        tarry_graph_release(graph);
    return capsule;
}

/* None, or a list with each dimension's length and label. */
static PyObject *describe_shape(const tarry_graph_value *value) {
    if (value->ndim == TARRY_ANY_NDIM)
        return Py_NewRef(Py_None);
    PyObject *shape = PyList_New(0);
    for (size_t axis = 0; shape && axis < value->ndim; axis++)
        shape = append_new(shape, Py_BuildValue("Ly", (long long)value->shape[axis],
                                                value->labels ? value->labels[axis] : NULL));
    return shape;
}

static PyObject *describe_one(const tarry_graph_value *value, tarry_graph_role role) {
    if (role == TARRY_GRAPH_WEIGHTS)
        return Py_BuildValue("yNz", value->name, wrap_array(tarry_array_retain(value->weight)),
                             value->narrow);
    return Py_BuildValue("yONNNz", value->name, PyTuple_GetItem(python.dtypes, value->dtype),
                         describe_shape(value), PyBool_FromLong(value->kind & TARRY_GRAPH_SEQUENCE),
                         PyBool_FromLong(value->kind & TARRY_GRAPH_OPTIONAL), value->narrow);
}

static PyObject *describe_role(tarry_graph *graph, tarry_graph_role role) {
    PyObject *values = PyList_New(0);
    for (size_t i = 0; values && i < tarry_graph_count(graph, role); i++) {
        tarry_graph_value value = {.size = sizeof value};
        tarry_error *error = tarry_graph_describe(graph, role, i, &value);
        if (error || role != TARRY_GRAPH_WEIGHTS || !value.is_constant)
            values = append_new(values, error ? raise_error(error) : describe_one(&value, role));
    }
    return values;
}

/* describe_graph(graph, role) gives a list of (name, dtype, shape, is_sequence, is_optional,
 * narrow), or for the weights of (name, array, narrow). */
static PyObject *describe_graph(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_graph *graph = NULL;
    int role = 0;
    if (!PyArg_ParseTuple(arguments, "O&i", read_graph, &graph, &role))
        return NULL;
    return describe_role(graph, (tarry_graph_role)role);
}

/* A run's arguments. They borrow from tuples, which no other thread can change. */
typedef struct {
    tarry_graph_data *feeds, *results;
    const char **names;
    size_t feed_count, count;
    tarry_graph_run_options options;
} request;

/* As a converter for "O&". The caller frees the items. */
static int read_data(PyObject *object, void *out) {
    tarry_graph_data *data = out;
    if (object == Py_None) {
        data->kind = TARRY_GRAPH_ABSENT;
        return true;
    }
    if (!PyTuple_Check(object))
        return read_array(object, &data->array);
    data->kind = TARRY_GRAPH_SEQUENCE;
    data->count = (size_t)PyTuple_Size(object);
    tarry_array **items = PyMem_Calloc(data->count + 1, sizeof(tarry_array *));
    data->items = items;
    bool done = items || raise_no_memory();
    for (size_t i = 0; done && i < data->count; i++)
        done = read_array(PyTuple_GetItem(object, (Py_ssize_t)i), &items[i]);
    return done;
}

static bool read_request(request *self, PyObject *feeds, PyObject *names, PyObject *generator) {
    static const tarry_param param = {.name = "generator", .type = TARRY_PARAM_GENERATOR};
    self->feed_count = (size_t)PyTuple_Size(feeds);
    self->count = (size_t)PyTuple_Size(names);
    self->feeds = PyMem_Calloc(self->feed_count + 1, sizeof *self->feeds);
    self->names = PyMem_Calloc(self->count + 1, sizeof *self->names);
    self->results = PyMem_Calloc(self->count + 1, sizeof *self->results);
    bool done = (self->feeds && self->names && self->results) || raise_no_memory();
    for (size_t i = 0; done && i < self->feed_count; i++)
        done = PyArg_ParseTuple(PyTuple_GetItem(feeds, (Py_ssize_t)i), "yO&", &self->feeds[i].name,
                                read_data, &self->feeds[i]);
    for (size_t i = 0; done && i < self->count; i++)
        done = PyArg_Parse(PyTuple_GetItem(names, (Py_ssize_t)i), "y", &self->names[i]);
    tarry_value given = {0};
    done = done && read_attr(generator, &param, &given);
    self->options =
        (tarry_graph_run_options){sizeof self->options, tarry_generator_retain(given.generator)};
    return done;
}

static void free_request(request *self) {
    for (size_t i = 0; self->feeds && i < self->feed_count; i++)
        PyMem_Free((void *)self->feeds[i].items);
    PyMem_Free(self->feeds);
    PyMem_Free(self->names);
    PyMem_Free(self->results);
    tarry_generator_release(self->options.generator);
}

static PyObject *wrap_data(const tarry_graph_data *data) {
    if (data->kind != TARRY_GRAPH_SEQUENCE)
        return data->array ? wrap_array(tarry_array_retain(data->array)) : Py_NewRef(Py_None);
    PyObject *items = PyList_New(0);
    for (size_t i = 0; items && i < data->count; i++)
        items = append_new(items, wrap_array(tarry_array_retain(data->items[i])));
    return items;
}

static PyObject *compute(const request *self, tarry_engine *engine, tarry_graph *graph) {
    tarry_scope *scope = in_checkpoint(tarry_scope_open(engine));
    bool done = false;
    WITHOUT_GIL(done = tarry_graph_run_with(scope, graph, self->feeds, self->feed_count,
                                            self->names, self->count, TARRY_FOREVER, &self->options,
                                            self->results));
    PyObject *values = done && !PyErr_Occurred() ? PyList_New(0) : NULL;
    for (size_t i = 0; values && i < self->count; i++)
        values = append_new(values, wrap_data(&self->results[i]));
    tarry_error *error = tarry_scope_close(scope);
    if (!error)
        return values;
    Py_XDECREF(values);
    return raise_error(error);
}

/* run_graph(graph, feeds, names, generator) gives a list of values. Each feed is (name, value), and
 * a sequence in it is a tuple. */
static PyObject *run_graph(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_graph *graph = NULL;
    PyObject *feeds = NULL;
    PyObject *names = NULL;
    PyObject *generator = NULL;
    tarry_engine *engine = current_engine();
    if (!engine || !PyArg_ParseTuple(arguments, "O&O!O!O", read_graph, &graph, &PyTuple_Type,
                                     &feeds, &PyTuple_Type, &names, &generator))
        return NULL;
    request self = {0};
    PyObject *values =
        read_request(&self, feeds, names, generator) ? compute(&self, engine, graph) : NULL;
    free_request(&self);
    return values;
}

PyMethodDef graph_functions[] = {
    METHOD("load_onnx", load_onnx, METH_VARARGS),
    METHOD("describe_graph", describe_graph, METH_VARARGS),
    METHOD("run_graph", run_graph, METH_VARARGS),
    {0},
};
