/* A template for reduce_loops.c: kernels that widen their input as they load it. It takes what
 * kernel_template.h does, and WIDEN(from), which loads a whole vector. Without COMBINE, it sums. */

SMALL_STEP VECTOR NAMED(read)(const STORED *from, int64_t count) {
    if (count == LANES)
        return WIDEN(from);
    STORED few[TARRY__VECTOR_BYTES / sizeof(STORED)];
    bits loaded = load_first_bytes(from, count * (int64_t)sizeof(STORED));
    memcpy(few, &loaded, sizeof few);
    return WIDEN(few);
}

#ifndef COMBINE
#define IDENTITY ((ELEMENT)-0.0)
#define COMBINE(a, b) ((a) + (b))
#endif
#include "ndarray/kernels/micro/reduce/kernel_template.h"

#undef WIDEN
