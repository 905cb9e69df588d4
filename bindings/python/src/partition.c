/* The call behind tarry.partition. */
#include "partition.h"

#include "base/array.h"
#include "base/errors.h"
#include "base/gil.h"
#include "base/values.h"

static PyObject *cut(tarry_array *array, const int64_t *tile_shape, size_t ndim) {
    size_t count = 0;
    tarry_error *error = tarry_array_count_tiles(array, tile_shape, ndim, &count);
    if (error)
        return raise_error(error);
    tarry_array **tiles = PyMem_Calloc(count + 1, sizeof(tarry_array *));
    if (!tiles)
        return PyErr_NoMemory();
    MAY_BLOCK(error = tarry_array_partition(array, tile_shape, ndim, tiles, count));
    PyObject *list = error ? raise_error(error) : PyList_New(0);
    for (size_t i = 0; i < count; i++) {
        if (list)
            list = append_new(list, wrap_array(tiles[i]));
        else
            tarry_array_release(tiles[i]);
    }
    PyMem_Free(tiles);
    return list;
}

/* partition(array, tile_shape) gives a list of the tiles. */
static PyObject *partition(PyObject *module, PyObject *arguments) {
    (void)module;
    static const tarry_param param = {.name = "tile_shape", .type = TARRY_PARAM_INTS};
    tarry_array *array = NULL;
    PyObject *lengths = NULL;
    tarry_value shape = {0};
    if (!PyArg_ParseTuple(arguments, "O&O!", read_array, &array, &PyTuple_Type, &lengths))
        return NULL;
    PyObject *list =
        read_attr(lengths, &param, &shape) ? cut(array, shape.list, shape.count) : NULL;
    PyMem_Free((void *)shape.list);
    return list;
}

PyMethodDef partition_functions[] = {
    METHOD("partition", partition, METH_VARARGS),
    {0},
};
