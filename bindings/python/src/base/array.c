/* Wrapping and unwrapping array handles. */
#include "array.h"

#include "engine.h"
#include "errors.h"

PyTypeObject *array_type;

tarry_array **read_arrays(PyObject *tuple, size_t count) {
    tarry_array **arrays = PyMem_Calloc(count + 1, sizeof(tarry_array *));
    bool done = arrays || raise_no_memory();
    for (size_t i = 0; done && i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)i);
        done = item && (item == Py_None || read_array(item, &arrays[i]));
    }
    if (!done)
        PyMem_Free(arrays);
    return done ? arrays : NULL;
}

static array_object *create(tarry_array *array) {
    array_object *self = PyObject_Malloc(sizeof *self);
    if (!self)
        return (array_object *)PyErr_NoMemory();
    PyObject_Init(&self->base, array_type);
    self->array = array;
    self->weak_references = NULL;
    self->is_element = !array;
    return self;
}

PyObject *wrap_array(tarry_array *array) {
    array_object *self = create(array);
    if (!self)
        tarry_array_release(array);
    return (PyObject *)self;
}

PyObject *wrap_element(const tarry_element *element) {
    array_object *self = create(NULL);
    if (self)
        self->element = *element;
    return (PyObject *)self;
}

/* No subclass can have an instance. */
void destroy_array(PyObject *self) {
    const array_object *object = (array_object *)self;
    if (object->weak_references)
        PyObject_ClearWeakRefs(self);
    if (object->array)
        tarry_array_release(object->array);
    PyObject_Free(self);
    Py_DECREF(array_type);
}

tarry_array *make_handle(array_object *element) {
    tarry_engine *engine = current_engine();
    tarry_array *array = NULL;
    tarry_error *error = engine ? tarry_element_to_array(engine, &element->element, &array) : NULL;
    if (error)
        raise_error(error);
    return element->array = array;
}

int read_array(PyObject *object, void *array) {
    if (is_array(object))
        return (*(tarry_array **)array = handle_of(object)) != NULL;
    *(tarry_array **)array = NULL;
    PyErr_Format(PyExc_TypeError, "expected a tarry array, not %R", (PyObject *)Py_TYPE(object));
    return 0;
}
