/* The keeper (kernels/base/keeper.h) of a running call's weights. Its copies belong to their
 * buffer, so clones share them, and the gate that every write passes ends them (buffer.h). */
#ifndef TARRY_CORE_WEIGHTS_H
#define TARRY_CORE_WEIGHTS_H

#include "ndarray/core/call.h"
#include "ndarray/kernels/base/keeper.h"

typedef struct {
    tarry__keeper keeper;
    const tarry__call *call;
    size_t input;
    tarry__packed_copy *borrowed;
    bool is_costly; /* its user may set this, if packing would take much of the call's time */
} tarry__weights;

/* For `run`. It cannot move, and gives NULL if that input's packings may not be kept. */
const tarry__keeper *tarry__weights_open(tarry__weights *self, const tarry__call *call,
                                         size_t input);

/* Once the kernel has returned. */
void tarry__weights_close(const tarry__weights *self);

#endif
