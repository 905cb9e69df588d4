/* The C half of the Python binding. It uses Tarry's public headers and Python's stable ABI.
 *
 * Everything here is called with the GIL, unless it says otherwise. The GIL is released around
 * every call that can block, so a worker that needs it for a Python task always gets it. */
#ifndef BINDING_H
#define BINDING_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <tarry/tarry.h>

/* From Python 3.12 these take no reference, even under 3.11's limited API, so a wheel built there
 * would crash on 3.11. Return Py_NewRef(...) instead. */
#undef Py_RETURN_NONE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_RICHCOMPARE
#pragma GCC poison Py_RETURN_NONE Py_RETURN_NOTIMPLEMENTED Py_RETURN_TRUE Py_RETURN_FALSE
#pragma GCC poison Py_RETURN_RICHCOMPARE

#define METHOD(name, function, flags)                                                              \
    { name, (PyCFunction)(void (*)(void))(function), flags, NULL }

/* engine.c: where this thread's call into the library keeps its state while it is without the GIL.
 */
extern _Thread_local PyThreadState **lent_state;

#define LENDING_GIL(state, statement)                                                              \
    do {                                                                                           \
        PyThreadState *saved_state = state;                                                        \
        PyThreadState **outer_state = lent_state;                                                  \
        lent_state = &saved_state;                                                                 \
        statement;                                                                                 \
        lent_state = outer_state;                                                                  \
        if (saved_state)                                                                           \
            PyEval_RestoreThread(saved_state);                                                     \
    } while (0)

/* Runs a statement without the GIL. */
#define WITHOUT_GIL(statement) LENDING_GIL(PyEval_SaveThread(), statement)

/* Runs a statement with the GIL until it blocks. Every call that may push needs one of the two. */
#define MAY_BLOCK(statement) LENDING_GIL(NULL, statement)

/* What the Python half hands over when it is imported. */
typedef struct {
    PyObject *array_type;   /* a subclass of ArrayBase */
    PyObject *dtypes;       /* a tuple, indexed by tarry_dtype */
    PyObject *as_dtype;     /* turns anything that names a dtype into one of those */
    PyObject *as_array;     /* turns a list or a foreign array into an array */
    PyObject *check_plain;  /* raises for a foreign array whose elements are not all it means */
    PyObject *make_error;   /* makes the exception for (code, subject, errno, message) */
    PyObject *keep_failure; /* turns a task's exception into a function that gives it */
} python_half;
extern python_half python;

/* engine.c: the process's engine, made on first use and again after a fork. NULL if that raised. */
tarry_engine *current_engine(void);

/* engine.c: the same if it has been made, and else NULL. */
tarry_engine *started_engine(void);

/* exit.c: false, with an exception, once the exit takes no more Python code for the engine's
 * threads.
 */
bool check_not_exiting(void);

/* exit.c: for a forked child. */
void forget_exit(void);

/* tasks.c: the task of every pushed function. */
tarry_error *run_function(tarry_task *task, void *function);

/* engine.c: reads seconds, or None for no limit, as a converter for "O&". */
int read_timeout(PyObject *seconds, void *nanoseconds);

/* errors.c: consumes the error and raises its exception, unless a signal handler has raised
 * already. */
PyObject *raise_error(tarry_error *error);

/* errors.c: drops a reference on any thread, with or without the GIL. */
void release_object(void *object);

/* errors.c: None, or raise_error. */
PyObject *none_or_raise(tarry_error *error);

/* errors.c: both consume their first argument, and give the error's exception or the other way
 * round. */
PyObject *exception_of(tarry_error *error);
tarry_error *take_exception(void);

/* errors.c: a str from a call's text, which it releases, or the call's error. */
PyObject *text_or_raise(tarry_error *error, char *text);

/* PyErr_NoMemory, with a result that the static analyzer can see. */
static inline bool raise_no_memory(void) {
    PyErr_NoMemory();
    return false;
}

/* array.c */
typedef struct {
    PyObject base;
    tarry_array *array;
} array_object;
extern PyTypeObject *array_base;
PyObject *create_array_base(void);

/* array.c: takes the reference, even when it fails. */
PyObject *wrap_array(tarry_array *array);

/* array.c: borrows an array's handle, as a converter for "O&". */
int read_array(PyObject *object, void *array);

/* array.c: borrows the handles of a tuple's first items, with NULL for None. Free the list with
 * PyMem_Free. */
tarry_array **read_arrays(PyObject *tuple, size_t count);

static inline tarry_array *array_or_null(PyObject *object) {
    bool is_array =
        (PyObject *)Py_TYPE(object) == python.array_type || PyObject_TypeCheck(object, array_base);
    return is_array ? ((array_object *)object)->array : NULL;
}

/* operators.c: the slots of Python's operators, ending with a zero one. */
extern const PyType_Slot operator_slots[];

/* values.c: reads a dtype, as a converter for "O&". */
int read_dtype(PyObject *object, void *dtype);

/* values.c: reads a bool, an int or a float. An int past 64 bits is taken only as a float. */
bool read_number(PyObject *object, bool as_float, tarry_value *value);

/* values.c: reads an attribute. A list in the value is freed with PyMem_Free. */
bool read_attr(PyObject *object, const tarry_param *param, tarry_value *value);

/* values.c: borrows a str as UTF-8, unless it has a NUL. */
const char *read_text(PyObject *object);

/* values.c: a bool or a number, and otherwise None. */
PyObject *describe_value(const tarry_value *value);

/* values.c: takes the item, which may be NULL, and gives the list. On failure it takes that too. */
PyObject *append_new(PyObject *list, PyObject *item);

/* invoke.c: calls an op, into `to` if that is not NULL. Inputs are arrays, numbers, None or
 * whatever `as_array` takes. Gives an array, or a tuple for an op with several results. */
PyObject *invoke_op(const tarry_op *op, PyObject *to, PyObject *const *inputs, size_t input_count,
                    const tarry_value *attrs, size_t attr_count);

/* trees.c: from a list of nodes to a tree, and back. The latter consumes both its arguments. */
tarry_tree *read_tree(PyObject *nodes);
PyObject *tree_or_raise(tarry_error *error, tarry_tree *tree);

/* tasks.c: the Python task that this thread is running, or NULL. */
extern _Thread_local tarry_task *running_task;

/* tape.c: makes the scope's ops part of this thread's checkpoint, if it is in one. */
tarry_scope *in_checkpoint(tarry_scope *scope);

/* guards.c: calls this thread's guard for the array's chunk, if it has one, which may raise. */
bool passes_guard(tarry_array *array, bool writes);

/* Each file's part of the module. */
extern PyMethodDef engine_functions[], exit_functions[], invoke_functions[], table_functions[],
    value_functions[], bytes_functions[], task_functions[], dlpack_functions[], tree_functions[],
    file_functions[], tape_functions[], custom_functions[], guard_functions[], graph_functions[];

#endif
