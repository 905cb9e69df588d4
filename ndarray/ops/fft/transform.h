/* What the Fourier transforms share with their compositions and gradient rules. */
#ifndef TARRY_OPS_FFT_TRANSFORM_H
#define TARRY_OPS_FFT_TRANSFORM_H

#include "ndarray/ops/op.h"

/* The attributes. Over several axes, the first two are lists. */
enum {
    TARRY__FFT_LENGTH,
    TARRY__FFT_AXIS,
    TARRY__FFT_NORM
};

/* Which direction is divided by the length. */
enum {
    TARRY__FFT_BACKWARD,
    TARRY__FFT_ORTHO,
    TARRY__FFT_FORWARD
};

/* The bits of an op's variant. With one of the last two, the other side is half a spectrum. */
enum {
    TARRY__FFT_INVERSE = 1 << 0,
    TARRY__FFT_FROM_REAL = 1 << 1,
    TARRY__FFT_TO_REAL = 1 << 2
};

/* Checks the length of a transform along an axis of `x`, or finds it if it is TARRY_NONE. */
tarry_error *tarry__fft_resolve_length(const tarry__view *x, size_t axis, int variant,
                                       int64_t *length);

#endif
