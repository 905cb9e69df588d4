/* A slot for each operator, which calls its op. */
#include "operators.h"

#include <string.h>

#include "base/array.h"
#include "invoke.h"

static PyObject *apply(named_op *named, PyObject *to, PyObject *const *operands, size_t count) {
    return invoke_op(op_named(named), to, operands, count, NULL, 0);
}

/* Anything else gets the chance to handle the operator itself. */
static bool is_operand(PyObject *object) {
    return is_array(object) || PyFloat_Check(object) || PyLong_Check(object) ||
           PyComplex_Check(object) || PyList_Check(object) || PyTuple_Check(object) ||
           PyObject_HasAttrString(object, "__array__");
}

/* Beside a numpy.matrix, `*` means a matrix product, which is left to that class. */
static bool is_matrix_product(const named_op *named, PyObject *operand) {
    return !is_array(operand) && !PyFloat_Check(operand) && !PyLong_Check(operand) &&
           strcmp(named->name, "multiply") == 0 && PyObject_HasAttrString(operand, "getA1");
}

static PyObject *binary(named_op *named, PyObject *left, PyObject *right, bool in_place) {
    if (!is_operand(left) || !is_operand(right) ||
        (!in_place && (is_matrix_product(named, left) || is_matrix_product(named, right))))
        return Py_NewRef(Py_NotImplemented);
    return apply(named, in_place ? left : NULL, (PyObject *[]){left, right}, 2);
}

#define UNARY(name)                                                                                \
    static PyObject *op_##name(PyObject *self) {                                                   \
        static named_op named = {#name, NULL};                                                     \
        return apply(&named, NULL, &self, 1);                                                      \
    }

#define BINARY(name)                                                                               \
    static named_op named_##name = {#name, NULL};                                                  \
    static PyObject *op_##name(PyObject *left, PyObject *right) {                                  \
        return binary(&named_##name, left, right, false);                                          \
    }                                                                                              \
    static PyObject *in_place_##name(PyObject *left, PyObject *right) {                            \
        return binary(&named_##name, left, right, true);                                           \
    }

UNARY(negative)
UNARY(positive)
UNARY(abs)
UNARY(bitwise_invert)
BINARY(add)
BINARY(subtract)
BINARY(multiply)
BINARY(divide)
BINARY(floor_divide)
BINARY(remainder)
BINARY(pow)
BINARY(matmul)
BINARY(bitwise_and)
BINARY(bitwise_or)
BINARY(bitwise_xor)
BINARY(bitwise_left_shift)
BINARY(bitwise_right_shift)

static PyObject *power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? op_pow(left, right) : Py_NewRef(Py_NotImplemented);
}

static PyObject *in_place_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? in_place_pow(left, right) : Py_NewRef(Py_NotImplemented);
}

static PyObject *compare(PyObject *left, PyObject *right, int relation) {
    static named_op relations[] = {
        [Py_LT] = {"less", NULL},    [Py_LE] = {"less_equal", NULL},
        [Py_EQ] = {"equal", NULL},   [Py_NE] = {"not_equal", NULL},
        [Py_GT] = {"greater", NULL}, [Py_GE] = {"greater_equal", NULL},
    };
    return binary(&relations[relation], left, right, false);
}

const PyType_Slot operator_slots[] = {
    {Py_nb_negative, op_negative},
    {Py_nb_positive, op_positive},
    {Py_nb_absolute, op_abs},
    {Py_nb_invert, op_bitwise_invert},
    {Py_nb_add, op_add},
    {Py_nb_inplace_add, in_place_add},
    {Py_nb_subtract, op_subtract},
    {Py_nb_inplace_subtract, in_place_subtract},
    {Py_nb_multiply, op_multiply},
    {Py_nb_inplace_multiply, in_place_multiply},
    {Py_nb_true_divide, op_divide},
    {Py_nb_inplace_true_divide, in_place_divide},
    {Py_nb_floor_divide, op_floor_divide},
    {Py_nb_inplace_floor_divide, in_place_floor_divide},
    {Py_nb_remainder, op_remainder},
    {Py_nb_inplace_remainder, in_place_remainder},
    {Py_nb_power, power},
    {Py_nb_inplace_power, in_place_power},
    {Py_nb_matrix_multiply, op_matmul},
    {Py_nb_inplace_matrix_multiply, in_place_matmul},
    {Py_nb_and, op_bitwise_and},
    {Py_nb_inplace_and, in_place_bitwise_and},
    {Py_nb_or, op_bitwise_or},
    {Py_nb_inplace_or, in_place_bitwise_or},
    {Py_nb_xor, op_bitwise_xor},
    {Py_nb_inplace_xor, in_place_bitwise_xor},
    {Py_nb_lshift, op_bitwise_left_shift},
    {Py_nb_inplace_lshift, in_place_bitwise_left_shift},
    {Py_nb_rshift, op_bitwise_right_shift},
    {Py_nb_inplace_rshift, in_place_bitwise_right_shift},
    {Py_tp_richcompare, compare},
    {0},
};
