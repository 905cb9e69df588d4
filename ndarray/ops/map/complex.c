/* Ops that take complex numbers apart, and put them together. */
#include "ndarray/ops/map/elementwise.h"

static void step_unless_real(const tarry__call *call, tarry__step *step) {
    tarry__elementwise_step_as(call, step,
                               tarry__is_complex(call->inputs->dtype) ? call->rules->variant
                                                                      : TARRY__FN_IDENTITY);
}

TARRY__OP(conj, MAP, "x: any, /",
          "Gives the complex conjugate, which for real numbers is the same value.") = {
    .step = step_unless_real, .variant = TARRY__FN_CONJ};

TARRY__OP(real, MAP, "x: any, /",
          "Gives the real part, which for real numbers is the same value.") = {
    .step = step_unless_real, .variant = TARRY__FN_REAL | TARRY__GIVES_PART};

/* For a real x the zero is x < x, which needs no loop of its own. */
static void step_imag(const tarry__call *call, tarry__step *step) {
    if (tarry__is_complex(call->inputs->dtype)) {
        tarry__elementwise_step(call, step);
        return;
    }
    tarry__elementwise_step_as(call, step, TARRY__FN_LESS | TARRY__GIVES_BOOL);
    step->loop.operand_count = 2;
    step->dtype = call->inputs->dtype;
}

TARRY__OP(imag, MAP, "x: any, /", "Gives the imaginary part, which for real numbers is zero.") = {
    .step = step_imag, .variant = TARRY__FN_IMAG | TARRY__GIVES_PART};

TARRY__OP(angle, MAP, "x: any, /",
          "Gives the angle from the positive real axis, from -pi to pi.") = {
    .step = tarry__elementwise_step,
    .variant = TARRY__FN_ANGLE | TARRY__AS_FLOAT | TARRY__GIVES_PART};

static void step_complex(const tarry__call *call, tarry__step *step) {
    tarry__elementwise_step(call, step);
    step->loop.result = step->dtype = tarry__complex_dtype(step->dtype);
}

TARRY__OP(complex, MAP, "real, imag, /",
          "Makes complex numbers from their parts. Integers give complex128.") = {
    .step = step_complex, .variant = TARRY__FN_COMPLEX | TARRY__AS_FLOAT64};
