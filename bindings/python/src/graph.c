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

static PyObject *describe_role(tarry_graph *graph, tarry_graph_role role) {
    PyObject *values = PyList_New(0);
    for (size_t i = 0; values && i < tarry_graph_count(graph, role); i++) {
        tarry_graph_value value = {.size = sizeof value};
        tarry_error *error = tarry_graph_describe(graph, role, i, &value);
        values =
            append_new(values, error ? raise_error(error)
                                     : Py_BuildValue("yON", value.name,
                                                     PyTuple_GetItem(python.dtypes, value.dtype),
                                                     describe_shape(&value)));
    }
    return values;
}

/* describe_graph(graph) gives the inputs and the outputs, as lists of (name, dtype, shape). */
static PyObject *describe_graph(PyObject *module, PyObject *capsule) {
    (void)module;
    tarry_graph *graph = NULL;
    PyObject *inputs =
        read_graph(capsule, &graph) ? describe_role(graph, TARRY_GRAPH_INPUTS) : NULL;
    return inputs ? Py_BuildValue("NN", inputs, describe_role(graph, TARRY_GRAPH_OUTPUTS)) : NULL;
}

/* A run's arguments. They borrow from tuples, which no other thread can change. */
typedef struct {
    tarry_graph_feed *feeds;
    const char **names;
    tarry_array **results;
    size_t feed_count, count;
} request;

static bool read_request(request *self, PyObject *feeds, PyObject *names) {
    self->feed_count = (size_t)PyTuple_Size(feeds);
    self->count = (size_t)PyTuple_Size(names);
    self->feeds = PyMem_Calloc(self->feed_count + 1, sizeof *self->feeds);
    self->names = PyMem_Calloc(self->count + 1, sizeof *self->names);
    self->results = PyMem_Calloc(self->count + 1, sizeof(tarry_array *));
    bool done = (self->feeds && self->names && self->results) || raise_no_memory();
    for (size_t i = 0; done && i < self->feed_count; i++)
        done = PyArg_ParseTuple(PyTuple_GetItem(feeds, (Py_ssize_t)i), "yO&", &self->feeds[i].name,
                                read_array, &self->feeds[i].array);
    for (size_t i = 0; done && i < self->count; i++)
        done = PyArg_Parse(PyTuple_GetItem(names, (Py_ssize_t)i), "y", &self->names[i]);
    return done;
}

static PyObject *compute(const request *self, tarry_engine *engine, tarry_graph *graph) {
    tarry_scope *scope = in_checkpoint(tarry_scope_open(engine));
    bool done = false;
    WITHOUT_GIL(done = tarry_graph_run(scope, graph, self->feeds, self->feed_count, self->names,
                                       self->count, TARRY_FOREVER, self->results));
    PyObject *arrays = done && !PyErr_Occurred() ? PyList_New(0) : NULL;
    for (size_t i = 0; arrays && i < self->count; i++)
        arrays = append_new(arrays, wrap_array(tarry_array_retain(self->results[i])));
    tarry_error *error = tarry_scope_close(scope);
    if (!error)
        return arrays;
    Py_XDECREF(arrays);
    return raise_error(error);
}

/* run_graph(graph, feeds, names), where each feed is (name, array), gives a list of arrays. */
static PyObject *run_graph(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_graph *graph = NULL;
    PyObject *feeds = NULL;
    PyObject *names = NULL;
    tarry_engine *engine = current_engine();
    if (!engine || !PyArg_ParseTuple(arguments, "O&O!O!", read_graph, &graph, &PyTuple_Type, &feeds,
                                     &PyTuple_Type, &names))
        return NULL;
    request self = {0};
    PyObject *arrays = read_request(&self, feeds, names) ? compute(&self, engine, graph) : NULL;
    PyMem_Free(self.feeds);
    PyMem_Free(self.names);
    PyMem_Free(self.results);
    return arrays;
}

PyMethodDef graph_functions[] = {
    METHOD("load_onnx", load_onnx, METH_VARARGS),
    METHOD("describe_graph", describe_graph, METH_O),
    METHOD("run_graph", run_graph, METH_VARARGS),
    {0},
};
