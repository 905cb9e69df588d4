/* Python numbers as inputs of an op. */
#ifndef TARRY_PYTHON_NUMBERS_H
#define TARRY_PYTHON_NUMBERS_H

#include "base/stable_abi.h"

typedef struct {
    const tarry_op *op;
    PyObject *const *objects;
    tarry_array **arrays; /* one for each object, and NULL for None or a number */
    size_t count;
    /* Set if a number lies outside the range of the arrays' dtype, and so is given as float64. A
     * result of float64 is then to be cast to this, and one of complex128 to complex64. */
    tarry_dtype rounding;
} op_inputs;

/* NumPy's float64 and complex128 are subclasses of Python's, but have dtypes of their own. */
static inline bool is_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

/* Fills in the arrays of the numbers, of which there is at least one. If it gives false, there is
 * an exception or an error in the scope. */
bool convert_numbers(op_inputs *self, tarry_scope *scope);

#endif
