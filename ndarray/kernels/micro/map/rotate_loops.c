/* A vector source: plain loops, which the compiler turns into vectors. */
#include "ndarray/kernels/micro/map/rotate_loops.h"

#define ROTATE(real, first, second)                                                                \
    for (int64_t i = 0; i < pairs; i++) {                                                          \
        const real a = ((const real *)from)[first], b = ((const real *)from)[second];              \
        const real cosine = ((const real *)turns)[i], sine = ((const real *)turns)[pairs + i];     \
        ((real *)to)[first] = a * cosine - b * sine;                                               \
        ((real *)to)[second] = a * sine + b * cosine;                                              \
    }

#define DEFINE(name, real)                                                                         \
    static void name(void *restrict to, const void *restrict from, const void *restrict turns,     \
                     int64_t pairs, bool interleaved) {                                            \
        if (interleaved)                                                                           \
            ROTATE(real, 2 * i, 2 * i + 1)                                                         \
        else                                                                                       \
            ROTATE(real, i, pairs + i)                                                             \
    }

DEFINE(rotate_f32, float)
DEFINE(rotate_f64, double)

const tarry__rotate_fn TARRY__ISA_NAME(tarry__rotations)[TARRY__DTYPE_COUNT] = {
    [TARRY_F32] = rotate_f32, [TARRY_F64] = rotate_f64};
