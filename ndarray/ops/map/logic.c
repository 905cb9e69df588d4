/* Comparisons, tests, selection, and logic on bools and bits. */
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(equal, MAP | CONSTANT | BY_VALUE, "x1: any, x2: any, /", "Tells whether x1 == x2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_EQUAL | TARRY__GIVES_BOOL};

TARRY__OP(not_equal, MAP | CONSTANT | BY_VALUE, "x1: any, x2: any, /",
          "Tells whether x1 != x2.") = {.step = tarry__elementwise_step,
                                        .variant = TARRY__FN_NOT_EQUAL | TARRY__GIVES_BOOL};

TARRY__OP(less, MAP | CONSTANT | BY_VALUE, "x1, x2, /", "Tells whether x1 < x2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LESS | TARRY__GIVES_BOOL};

TARRY__OP(less_equal, MAP | CONSTANT | BY_VALUE, "x1, x2, /", "Tells whether x1 <= x2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LESS_EQUAL | TARRY__GIVES_BOOL};

TARRY__OP(greater, MAP | CONSTANT | BY_VALUE, "x1, x2, /", "Tells whether x1 > x2.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_LESS | TARRY__GIVES_BOOL | TARRY__SWAPPED};

TARRY__OP(greater_equal, MAP | CONSTANT | BY_VALUE, "x1, x2, /", "Tells whether x1 >= x2.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_LESS_EQUAL | TARRY__GIVES_BOOL | TARRY__SWAPPED};

TARRY__OP(isnan, MAP | CONSTANT, "x: any, /", "Tells whether x is NaN.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_ISNAN | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(isinf, MAP | CONSTANT, "x: any, /", "Tells whether x is infinite.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_ISINF | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(isfinite, MAP | CONSTANT, "x: any, /", "Tells whether x is neither infinite nor NaN.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_ISFINITE | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(signbit, MAP | CONSTANT, "x, /",
          "Tells whether the sign bit is set, as it is for -0.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_SIGNBIT | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(where, MAP | PICKS, "condition: condition, x1: any, x2: any, /",
          "Takes x1 where the condition is not zero, and x2 elsewhere.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_WHERE};

TARRY__OP(logical_and, MAP | CONSTANT, "x1: any, x2: any, /",
          "Tells whether both are non-zero.") = {.step = tarry__elementwise_step,
                                                 .variant = TARRY__FN_AND | TARRY__AS_BOOL};

TARRY__OP(logical_or, MAP | CONSTANT, "x1: any, x2: any, /",
          "Tells whether either is non-zero.") = {.step = tarry__elementwise_step,
                                                  .variant = TARRY__FN_OR | TARRY__AS_BOOL};

TARRY__OP(logical_xor, MAP | CONSTANT, "x1: any, x2: any, /",
          "Tells whether exactly one is non-zero.") = {.step = tarry__elementwise_step,
                                                       .variant = TARRY__FN_XOR | TARRY__AS_BOOL};

TARRY__OP(logical_not, MAP | CONSTANT, "x: any, /", "Tells whether x is zero.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_INVERT | TARRY__AS_BOOL};

TARRY__OP(bitwise_and, MAP | CONSTANT, "x1: bits, x2: bits, /",
          "Keeps the bits that are set in both.") = {.step = tarry__elementwise_step,
                                                     .variant = TARRY__FN_AND};

TARRY__OP(bitwise_or, MAP | CONSTANT, "x1: bits, x2: bits, /",
          "Keeps the bits that are set in either.") = {.step = tarry__elementwise_step,
                                                       .variant = TARRY__FN_OR};

TARRY__OP(bitwise_xor, MAP | CONSTANT, "x1: bits, x2: bits, /",
          "Keeps the bits that are set in exactly one.") = {.step = tarry__elementwise_step,
                                                            .variant = TARRY__FN_XOR};

TARRY__OP(bitwise_invert, MAP | CONSTANT, "x: bits, /",
          "Flips every bit.") = {.step = tarry__elementwise_step, .variant = TARRY__FN_INVERT};

TARRY__OP(bitwise_left_shift, MAP | CONSTANT, "x1: bits, x2: bits, /",
          "Shifts x1 left by x2 bits. A negative or over-long shift gives 0.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_LEFT_SHIFT | TARRY__AS_NUMBER};

TARRY__OP(
    bitwise_right_shift, MAP | CONSTANT, "x1: bits, x2: bits, /",
    "Shifts x1 right by x2 bits, keeping its sign. A negative or over-long shift gives 0 or -1.") =
    {.step = tarry__elementwise_step, .variant = TARRY__FN_RIGHT_SHIFT | TARRY__AS_NUMBER};
