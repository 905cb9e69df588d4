/* Comparisons, tests, selection, and logic on bools and bits. */
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(equal, "x1, x2, /",
          "Tells whether x1 == x2.") = {.infer = tarry__elementwise_infer,
                                        .run = tarry__elementwise_run,
                                        .flags = TARRY__ELEMENTWISE,
                                        .variant = TARRY__FN_EQUAL | TARRY__GIVES_BOOL};

TARRY__OP(not_equal, "x1, x2, /",
          "Tells whether x1 != x2.") = {.infer = tarry__elementwise_infer,
                                        .run = tarry__elementwise_run,
                                        .flags = TARRY__ELEMENTWISE,
                                        .variant = TARRY__FN_NOT_EQUAL | TARRY__GIVES_BOOL};

TARRY__OP(less, "x1, x2, /",
          "Tells whether x1 < x2.") = {.infer = tarry__elementwise_infer,
                                       .run = tarry__elementwise_run,
                                       .flags = TARRY__ELEMENTWISE,
                                       .variant = TARRY__FN_LESS | TARRY__GIVES_BOOL};

TARRY__OP(less_equal, "x1, x2, /",
          "Tells whether x1 <= x2.") = {.infer = tarry__elementwise_infer,
                                        .run = tarry__elementwise_run,
                                        .flags = TARRY__ELEMENTWISE,
                                        .variant = TARRY__FN_LESS_EQUAL | TARRY__GIVES_BOOL};

TARRY__OP(greater, "x1, x2, /", "Tells whether x1 > x2.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_LESS | TARRY__GIVES_BOOL | TARRY__SWAPPED};

TARRY__OP(greater_equal, "x1, x2, /", "Tells whether x1 >= x2.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_LESS_EQUAL | TARRY__GIVES_BOOL | TARRY__SWAPPED};

TARRY__OP(isnan, "x, /", "Tells whether x is NaN.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_ISNAN | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(isinf, "x, /", "Tells whether x is infinite.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_ISINF | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(isfinite, "x, /", "Tells whether x is neither infinite nor NaN.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_ISFINITE | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(signbit, "x, /", "Tells whether the sign bit is set, as it is for -0.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_SIGNBIT | TARRY__AS_FLOAT | TARRY__GIVES_BOOL};

TARRY__OP(where, "condition, x1, x2, /",
          "Takes x1 where the condition is not zero, and x2 elsewhere.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_WHERE};

TARRY__OP(logical_and, "x1, x2, /",
          "Tells whether both are non-zero.") = {.infer = tarry__elementwise_infer,
                                                 .run = tarry__elementwise_run,
                                                 .flags = TARRY__ELEMENTWISE,
                                                 .variant = TARRY__FN_AND | TARRY__AS_BOOL};

TARRY__OP(logical_or, "x1, x2, /",
          "Tells whether either is non-zero.") = {.infer = tarry__elementwise_infer,
                                                  .run = tarry__elementwise_run,
                                                  .flags = TARRY__ELEMENTWISE,
                                                  .variant = TARRY__FN_OR | TARRY__AS_BOOL};

TARRY__OP(logical_xor, "x1, x2, /",
          "Tells whether exactly one is non-zero.") = {.infer = tarry__elementwise_infer,
                                                       .run = tarry__elementwise_run,
                                                       .flags = TARRY__ELEMENTWISE,
                                                       .variant = TARRY__FN_XOR | TARRY__AS_BOOL};

TARRY__OP(logical_not, "x, /",
          "Tells whether x is zero.") = {.infer = tarry__elementwise_infer,
                                         .run = tarry__elementwise_run,
                                         .flags = TARRY__ELEMENTWISE,
                                         .variant = TARRY__FN_INVERT | TARRY__AS_BOOL};

TARRY__OP(bitwise_and, "x1, x2, /",
          "Keeps the bits that are set in both.") = {.infer = tarry__elementwise_infer,
                                                     .run = tarry__elementwise_run,
                                                     .flags = TARRY__ELEMENTWISE,
                                                     .variant = TARRY__FN_AND};

TARRY__OP(bitwise_or, "x1, x2, /",
          "Keeps the bits that are set in either.") = {.infer = tarry__elementwise_infer,
                                                       .run = tarry__elementwise_run,
                                                       .flags = TARRY__ELEMENTWISE,
                                                       .variant = TARRY__FN_OR};

TARRY__OP(bitwise_xor, "x1, x2, /",
          "Keeps the bits that are set in exactly one.") = {.infer = tarry__elementwise_infer,
                                                            .run = tarry__elementwise_run,
                                                            .flags = TARRY__ELEMENTWISE,
                                                            .variant = TARRY__FN_XOR};

TARRY__OP(bitwise_invert, "x, /", "Flips every bit.") = {.infer = tarry__elementwise_infer,
                                                         .run = tarry__elementwise_run,
                                                         .flags = TARRY__ELEMENTWISE,
                                                         .variant = TARRY__FN_INVERT};

TARRY__OP(bitwise_left_shift, "x1, x2, /",
          "Shifts x1 left by x2 bits. A negative or over-long shift gives 0.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_LEFT_SHIFT | TARRY__AS_NUMBER};

TARRY__OP(
    bitwise_right_shift, "x1, x2, /",
    "Shifts x1 right by x2 bits, keeping its sign. A negative or over-long shift gives 0 or -1.") =
    {.infer = tarry__elementwise_infer,
     .run = tarry__elementwise_run,
     .flags = TARRY__ELEMENTWISE,
     .variant = TARRY__FN_RIGHT_SHIFT | TARRY__AS_NUMBER};
