/* Reading and writing lists of nodes, and cloning, viewing and recovering arrays. */
#include "trees.h"

#include "base/array.h"
#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/values.h"

static bool succeeded(tarry_error *error) {
    if (error)
        raise_error(error);
    return !error;
}

static bool add_node(tarry_tree *tree, PyObject *object) {
    tarry_node node = {.size = sizeof node, .kind = TARRY_NODE_VALUE};
    if (is_array(object)) {
        node.kind = TARRY_NODE_ARRAY;
        if (!(node.array = handle_of(object)))
            return false;
    } else if (PyDict_Check(object) || PyList_Check(object)) {
        node.kind = PyDict_Check(object) ? TARRY_NODE_DICT : TARRY_NODE_LIST;
    } else if (PyUnicode_Check(object)) {
        node.kind = TARRY_NODE_TEXT;
        if (!(node.text = read_text(object)))
            return false;
    } else if (object == Py_Ellipsis) {
        node.kind = TARRY_NODE_POINTER; /* so that saving refuses it with its path */
    } else if (object != Py_None && !read_number(object, false, &node.value)) {
        return false;
    }
    return succeeded(tarry_tree_add(tree, &node, &(tarry_node_id){0}));
}

static bool link_children(tarry_tree *tree, tarry_node_id parent, PyObject *object) {
    bool done = true;
    PyObject *key = NULL;
    PyObject *child = NULL;
    for (Py_ssize_t at = 0;
         done && PyDict_Check(object) && PyDict_Next(object, &at, &key, &child);) {
        const char *name = read_text(key);
        done = name && succeeded(tarry_tree_link(tree, parent, name, PyLong_AsSize_t(child)));
    }
    for (Py_ssize_t at = 0; done && PyList_Check(object) && at < PyList_Size(object); at++)
        done = succeeded(
            tarry_tree_link(tree, parent, NULL, PyLong_AsSize_t(PyList_GetItem(object, at))));
    return done;
}

tarry_tree *read_tree(PyObject *nodes) {
    tarry_tree *tree = NULL;
    tarry_engine *engine = current_engine();
    Py_ssize_t count = engine ? PyList_Size(nodes) : -1;
    bool done = count >= 0 && succeeded(tarry_tree_create(engine, &tree));
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = add_node(tree, PyList_GetItem(nodes, i));
    for (Py_ssize_t i = 0; done && i < count; i++)
        done = link_children(tree, (tarry_node_id)i, PyList_GetItem(nodes, i));
    if (!done)
        tarry_tree_release(tree);
    return done ? tree : NULL;
}

static PyObject *describe_children(tarry_tree *tree, tarry_node_id parent, const tarry_node *node) {
    PyObject *children = node->kind == TARRY_NODE_DICT ? PyDict_New() : PyList_New(0);
    for (size_t i = 0; children && i < node->child_count; i++) {
        const char *name = NULL;
        tarry_node_id id = 0;
        PyObject *child =
            succeeded(tarry_tree_child(tree, parent, i, &name, &id)) ? PyLong_FromSize_t(id) : NULL;
        if (!child || (name ? PyDict_SetItemString(children, name, child)
                            : PyList_Append(children, child)) != 0)
            Py_CLEAR(children);
        Py_XDECREF(child);
    }
    return children;
}

static PyObject *describe_node(tarry_tree *tree, tarry_node_id id) {
    tarry_node node = {.size = sizeof node};
    if (!succeeded(tarry_tree_describe(tree, id, &node)))
        return NULL;
    switch (node.kind) {
    case TARRY_NODE_ARRAY:
        return wrap_array(tarry_array_retain(node.array));
    case TARRY_NODE_TEXT:
        return PyUnicode_FromString(node.text);
    case TARRY_NODE_DICT:
    case TARRY_NODE_LIST:
        return describe_children(tree, id, &node);
    default:
        return describe_value(&node.value);
    }
}

PyObject *tree_or_raise(tarry_error *error, tarry_tree *tree) {
    PyObject *nodes = error ? raise_error(error) : PyList_New(0);
    for (tarry_node_id id = 0; nodes && id < tarry_tree_count(tree); id++)
        nodes = append_new(nodes, describe_node(tree, id));
    tarry_tree_release(tree);
    return nodes;
}

static PyObject *clone_tree(PyObject *module, PyObject *nodes) {
    (void)module;
    tarry_tree *tree = read_tree(nodes);
    if (!tree)
        return NULL;
    tarry_tree *clone = NULL;
    tarry_error *error = NULL;
    MAY_BLOCK(error = tarry_tree_clone(tree, &clone));
    tarry_tree_release(tree);
    return tree_or_raise(error, clone);
}

static PyObject *recover(PyObject *module, PyObject *object) {
    (void)module;
    tarry_array *array = NULL;
    if (!read_array(object, &array))
        return NULL;
    tarry_error *error = NULL;
    MAY_BLOCK(error = tarry_array_recover(array, TARRY_FOREVER));
    return none_or_raise(error);
}

/* locate(array) gives a number for its chunk, and its offset. */
static PyObject *locate(PyObject *module, PyObject *object) {
    (void)module;
    tarry_array *array = NULL;
    if (!read_array(object, &array))
        return NULL;
    return Py_BuildValue("KL", (unsigned long long)(uintptr_t)tarry_array_chunk(array),
                         (long long)tarry_array_offset(array));
}

/* view(array, offset, axes), where each axis is a length and a stride in elements. */
static PyObject *view(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL, *made = NULL;
    long long offset = 0;
    PyObject *axes = NULL;
    if (!PyArg_ParseTuple(arguments, "O&LO!", read_array, &array, &offset, &PyList_Type, &axes))
        return NULL;
    int64_t shape[TARRY_MAX_NDIM] = {0}, strides[TARRY_MAX_NDIM] = {0};
    size_t ndim = (size_t)PyList_Size(axes);
    for (size_t i = 0; i < ndim && i < TARRY_MAX_NDIM; i++) {
        long long length = 0, stride = 0;
        if (!PyArg_ParseTuple(PyList_GetItem(axes, (Py_ssize_t)i), "LL", &length, &stride))
            return NULL;
        shape[i] = length;
        strides[i] = stride;
    }
    tarry_error *error = tarry_array_view(array, offset, shape, strides, ndim, &made);
    return error ? raise_error(error) : wrap_array(made);
}

PyMethodDef tree_functions[] = {
    METHOD("clone_tree", clone_tree, METH_O),
    METHOD("recover", recover, METH_O),
    METHOD("locate", locate, METH_O),
    METHOD("view", view, METH_VARARGS),
    {0},
};
