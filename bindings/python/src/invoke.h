/* Calling an op with Python's objects. */
#ifndef TARRY_PYTHON_INVOKE_H
#define TARRY_PYTHON_INVOKE_H

#include "base/stable_abi.h"

/* An op that is looked up on first use. */
typedef struct {
    const char *name;
    const tarry_op *op;
} named_op;

static inline const tarry_op *op_named(named_op *named) {
    return named->op ? named->op : (named->op = tarry_table_find(named->name));
}

/* Calls an op, into `to` if that is not NULL. Inputs are arrays, numbers, None or whatever
 * `as_array` takes. Gives an array, or a tuple for an op with several results. */
PyObject *invoke_op(const tarry_op *op, PyObject *to, PyObject *const *inputs, size_t input_count,
                    const tarry_value *attrs, size_t attr_count);

extern PyMethodDef invoke_functions[];

#endif
