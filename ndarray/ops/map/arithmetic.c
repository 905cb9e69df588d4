/* Arithmetic, bounds and rounding. Integers wrap, and never trap. */
#include "ndarray/ops/map/elementwise.h"

TARRY__OP(add, MAP, "x1: any, x2: any, /", "Adds. For bools this is a logical or.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ADD};

TARRY__OP(subtract, MAP, "x1: numbers, x2: numbers, /", "Subtracts x2 from x1.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SUBTRACT};

TARRY__OP(multiply, MAP, "x1: any, x2: any, /", "Multiplies. For bools this is a logical and.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_MULTIPLY};

TARRY__OP(divide, MAP | BY_VALUE, "x1: any, x2: any, /",
          "Divides x1 by x2. Integers give float64.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_DIVIDE | TARRY__AS_FLOAT64};

TARRY__OP(floor_divide, MAP | CONSTANT, "x1, x2, /",
          "Divides x1 by x2 and rounds down. An integer divided by zero gives 0.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_FLOOR_DIVIDE | TARRY__AS_NUMBER};

TARRY__OP(remainder, MAP, "x1, x2, /",
          "Gives the remainder of floor_divide, which has the sign of x2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_REMAINDER | TARRY__AS_NUMBER};

TARRY__OP(fmod, MAP, "x1, x2, /",
          "Gives the remainder of a division toward zero, which has the sign of x1.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_FMOD | TARRY__AS_NUMBER};

TARRY__OP(pow, MAP, "x1: any, x2: any, /",
          "Raises x1 to the power x2. Negative powers of integers round toward zero.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_POW | TARRY__AS_NUMBER};

TARRY__OP(negative, MAP, "x: numbers, /", "Changes the sign.") = {.step = tarry__elementwise_step,
                                                                  .variant = TARRY__FN_NEGATIVE};

TARRY__OP(positive, MAP, "x: any, /", "Gives the values unchanged.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_IDENTITY};

TARRY__OP(abs, MAP, "x: any, /", "Gives the absolute value.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ABS | TARRY__GIVES_PART};

TARRY__OP(sign, MAP, "x: numbers, /",
          "Gives -1, 0 or 1 by the sign, and NaN for NaN. Complex x gives x / abs(x).") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SIGN};

TARRY__OP(square, MAP, "x: any, /", "Multiplies each element by itself.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_SQUARE | TARRY__AS_NUMBER};

TARRY__OP(reciprocal, MAP, "x: any, /", "Gives 1 / x. For integers it rounds toward zero.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_RECIPROCAL | TARRY__AS_NUMBER};

TARRY__OP(copysign, MAP | PICKS, "x1, x2, /", "Gives the magnitude of x1 with the sign of x2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_COPYSIGN | TARRY__AS_FLOAT};

TARRY__OP(nextafter, MAP | PICKS, "x1, x2, /",
          "Gives the float next to x1 in the direction of x2.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_NEXTAFTER | TARRY__AS_FLOAT};

TARRY__OP(maximum, MAP | PICKS, "x1, x2, /",
          "Gives the larger of the two, or NaN if either is NaN.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_MAXIMUM};

TARRY__OP(minimum, MAP | PICKS, "x1, x2, /",
          "Gives the smaller of the two, or NaN if either is NaN.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_MINIMUM};

TARRY__OP(
    clip, MAP | PICKS, "x, /, min = none, max = none",
    "Limits x to the range from min to max, keeping its dtype unless theirs is of a higher kind.") =
    {.step = tarry__elementwise_step, .variant = TARRY__FN_CLIP};

TARRY__OP(floor, MAP | CONSTANT, "x, /", "Rounds down to a whole number.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_FLOOR};

TARRY__OP(ceil, MAP | CONSTANT, "x, /", "Rounds up to a whole number.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_CEIL};

TARRY__OP(trunc, MAP | CONSTANT, "x, /", "Rounds toward zero to a whole number.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_TRUNC};

TARRY__OP(round, MAP | CONSTANT, "x: any, /",
          "Rounds to the nearest whole number, and ties to the even one.") = {
    .step = tarry__elementwise_step, .variant = TARRY__FN_ROUND};
