/* Elements as dense row-major bytes, in and out of Python's buffers, and as text. */
#include "bytes.h"

#include "base/array.h"
#include "base/errors.h"
#include "base/gil.h"
#include "guards.h"
#include "tasks.h"

/* In a task, an array that it did not name could only be waited for, which the second call refuses.
 */
static tarry_error *read_bytes(tarry_array *array, void *bytes, size_t size) {
    tarry_error *error = running_task ? tarry_task_read(running_task, array, bytes, size) : NULL;
    if (running_task && !error)
        return NULL;
    tarry_error_release(error);
    return tarry_array_read(array, bytes, size, TARRY_FOREVER);
}

bool read_elements(tarry_array *array, void *bytes, size_t size) {
    if (!passes_guard(array, false))
        return false;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = read_bytes(array, bytes, size));
    if (error)
        raise_error(error);
    return !error;
}

/* read_into(array, buffer) */
static PyObject *read_into(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL;
    Py_buffer buffer;
    if (!PyArg_ParseTuple(arguments, "O&w*", read_array, &array, &buffer))
        return NULL;
    const bool done = read_elements(array, buffer.buf, (size_t)buffer.len);
    PyBuffer_Release(&buffer);
    return done ? Py_NewRef(Py_None) : NULL;
}

/* write_from(array, buffer, in_task): as the running task's own write, or else in the queue's
 * order. */
static PyObject *write_from(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL;
    Py_buffer buffer;
    int in_task = 0;
    if (!PyArg_ParseTuple(arguments, "O&y*p", read_array, &array, &buffer, &in_task))
        return NULL;
    tarry_error *error = NULL;
    size_t size = (size_t)buffer.len;
    WITHOUT_GIL(error = in_task ? tarry_task_write(running_task, array, buffer.buf, size)
                                : tarry_array_write(array, buffer.buf, size));
    PyBuffer_Release(&buffer);
    return none_or_raise(error);
}

/* Where the first element lies, for an array that the running task named. */
static PyObject *address(PyObject *module, PyObject *object) {
    (void)module;
    tarry_array *array = NULL;
    if (!read_array(object, &array))
        return NULL;
    void *first = NULL;
    tarry_error *error = tarry_task_data(running_task, array, &first);
    return error ? raise_error(error) : PyLong_FromVoidPtr(first);
}

/* format(array, separator, indent) */
static PyObject *format(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL;
    tarry_print_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "O&sI", read_array, &array, &options.separator,
                          &options.indent))
        return NULL;
    char *text = NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = tarry_array_to_text(array, &options, TARRY_FOREVER, &text));
    return text_or_raise(error, text);
}

PyMethodDef bytes_functions[] = {
    METHOD("read_into", read_into, METH_VARARGS),
    METHOD("write_from", write_from, METH_VARARGS),
    METHOD("address", address, METH_O),
    METHOD("format", format, METH_VARARGS),
    {0},
};
