/* The parameters of `recurrence`, for its gradient rule. */
#ifndef TARRY_OPS_LAYERS_RECURRENCE_H
#define TARRY_OPS_LAYERS_RECURRENCE_H

#include "ndarray/kernels/layers/recurrence.h"

enum {
    TARRY__RECURRENCE_X,
    TARRY__RECURRENCE_WEIGHT,
    TARRY__RECURRENCE_BIAS,
    TARRY__RECURRENCE_STATE,
    TARRY__RECURRENCE_MASK
};

enum {
    TARRY__RECURRENCE_CELL,
    TARRY__RECURRENCE_REVERSE
};

#endif
