/* Arithmetic, bounds and rounding. Integers wrap, and never trap. */
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(add, "x1, x2, /",
          "Adds. For bools this is a logical or.") = {.infer = tarry__elementwise_infer,
                                                      .run = tarry__elementwise_run,
                                                      .flags = TARRY__ELEMENTWISE,
                                                      .variant = TARRY__FN_ADD};

TARRY__OP(subtract, "x1, x2, /", "Subtracts x2 from x1.") = {.infer = tarry__elementwise_infer,
                                                             .run = tarry__elementwise_run,
                                                             .flags = TARRY__ELEMENTWISE,
                                                             .variant = TARRY__FN_SUBTRACT};

TARRY__OP(multiply, "x1, x2, /",
          "Multiplies. For bools this is a logical and.") = {.infer = tarry__elementwise_infer,
                                                             .run = tarry__elementwise_run,
                                                             .flags = TARRY__ELEMENTWISE,
                                                             .variant = TARRY__FN_MULTIPLY};

TARRY__OP(divide, "x1, x2, /", "Divides x1 by x2. Integers give float64.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_DIVIDE | TARRY__AS_FLOAT64};

TARRY__OP(floor_divide, "x1, x2, /",
          "Divides x1 by x2 and rounds down. An integer divided by zero gives 0.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_FLOOR_DIVIDE | TARRY__AS_NUMBER};

TARRY__OP(remainder, "x1, x2, /",
          "Gives the remainder of floor_divide, which has the sign of x2.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_REMAINDER | TARRY__AS_NUMBER};

TARRY__OP(fmod, "x1, x2, /",
          "Gives the remainder of a division toward zero, which has the sign of x1.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_FMOD | TARRY__AS_NUMBER};

TARRY__OP(pow, "x1, x2, /",
          "Raises x1 to the power x2. Negative powers of integers round toward zero.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_POW | TARRY__AS_NUMBER};

TARRY__OP(negative, "x, /", "Changes the sign.") = {.infer = tarry__elementwise_infer,
                                                    .run = tarry__elementwise_run,
                                                    .flags = TARRY__ELEMENTWISE,
                                                    .variant = TARRY__FN_NEGATIVE};

TARRY__OP(positive, "x, /", "Gives the values unchanged.") = {.infer = tarry__elementwise_infer,
                                                              .run = tarry__elementwise_run,
                                                              .flags = TARRY__ELEMENTWISE,
                                                              .variant = TARRY__FN_IDENTITY};

TARRY__OP(conj, "x, /",
          "Gives the complex conjugate, which for real numbers is the same value.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_IDENTITY};

TARRY__OP(real, "x, /", "Gives the real part, which for real numbers is the same value.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_IDENTITY};

TARRY__OP(abs, "x, /", "Gives the absolute value.") = {.infer = tarry__elementwise_infer,
                                                       .run = tarry__elementwise_run,
                                                       .flags = TARRY__ELEMENTWISE,
                                                       .variant = TARRY__FN_ABS};

TARRY__OP(sign, "x, /",
          "Gives -1, 0 or 1 by the sign, and NaN for NaN.") = {.infer = tarry__elementwise_infer,
                                                               .run = tarry__elementwise_run,
                                                               .flags = TARRY__ELEMENTWISE,
                                                               .variant = TARRY__FN_SIGN};

TARRY__OP(square, "x, /",
          "Multiplies each element by itself.") = {.infer = tarry__elementwise_infer,
                                                   .run = tarry__elementwise_run,
                                                   .flags = TARRY__ELEMENTWISE,
                                                   .variant = TARRY__FN_SQUARE | TARRY__AS_NUMBER};

TARRY__OP(reciprocal, "x, /", "Gives 1 / x. For integers it rounds toward zero.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_RECIPROCAL | TARRY__AS_NUMBER};

TARRY__OP(copysign, "x1, x2, /", "Gives the magnitude of x1 with the sign of x2.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_COPYSIGN | TARRY__AS_FLOAT};

TARRY__OP(nextafter, "x1, x2, /", "Gives the float next to x1 in the direction of x2.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_NEXTAFTER | TARRY__AS_FLOAT};

TARRY__OP(maximum, "x1, x2, /", "Gives the larger of the two, or NaN if either is NaN.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_MAXIMUM};

TARRY__OP(minimum, "x1, x2, /", "Gives the smaller of the two, or NaN if either is NaN.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_MINIMUM};

TARRY__OP(
    clip, "x, /, min = none, max = none",
    "Limits x to the range from min to max, keeping its dtype unless theirs is of a higher kind.") =
    {.infer = tarry__elementwise_infer,
     .run = tarry__elementwise_run,
     .flags = TARRY__ELEMENTWISE,
     .variant = TARRY__FN_CLIP};

TARRY__OP(floor, "x, /", "Rounds down to a whole number.") = {.infer = tarry__elementwise_infer,
                                                              .run = tarry__elementwise_run,
                                                              .flags = TARRY__ELEMENTWISE,
                                                              .variant = TARRY__FN_FLOOR};

TARRY__OP(ceil, "x, /", "Rounds up to a whole number.") = {.infer = tarry__elementwise_infer,
                                                           .run = tarry__elementwise_run,
                                                           .flags = TARRY__ELEMENTWISE,
                                                           .variant = TARRY__FN_CEIL};

TARRY__OP(trunc, "x, /",
          "Rounds toward zero to a whole number.") = {.infer = tarry__elementwise_infer,
                                                      .run = tarry__elementwise_run,
                                                      .flags = TARRY__ELEMENTWISE,
                                                      .variant = TARRY__FN_TRUNC};

TARRY__OP(round, "x, /", "Rounds to the nearest whole number, and ties to the even one.") = {
    .infer = tarry__elementwise_infer,
    .run = tarry__elementwise_run,
    .flags = TARRY__ELEMENTWISE,
    .variant = TARRY__FN_ROUND};
