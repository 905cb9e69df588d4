/* An epilogue: further work on a kernel's output, done a strip at a time while that is in the
 * cache.
 *
 * It sees the output as a matrix. One axis gives the columns, such as a convolution's filters, and
 * the others count the rows in their order, however they lie in memory. A kernel hands it either
 * every element once, from any of its threads, or none at all. */
#ifndef TARRY_KERNELS_BASE_EPILOGUE_H
#define TARRY_KERNELS_BASE_EPILOGUE_H

#include "ndarray/kernels/base/activation.h"
#include "ndarray/kernels/base/overflow.h"

typedef struct {
    int64_t row, column, rows, columns;
} tarry__strip;

/* All zeros is none. It may change the strip, which the kernel does not touch again. */
typedef struct {
    void (*fn)(void *data, tarry__strip strip);
    void *data;
    /* Or NULL. A kernel may apply this to some strips instead, if it also hands over an empty one.
     */
    const tarry__layer_activation *activation;
} tarry__epilogue;

/* What overflows in there is no concern of the kernel's. */
static inline void tarry__epilogue_take(const tarry__epilogue *self, tarry__strip strip) {
    if (!self->fn)
        return;
    self->fn(self->data, strip);
    tarry__take_overflow();
}

#endif
