/* The kernel table in use. It is chosen once, when the library is loaded. */
#ifndef TARRY_KERNELS_MICRO_KERNELS_H
#define TARRY_KERNELS_MICRO_KERNELS_H

#include "ndarray/kernels/micro/table.h"

/* That of the best instruction set that the processor has, unless it was capped. */
extern const tarry__kernel_table *tarry__kernels __attribute__((visibility("hidden")));

typedef enum {
    TARRY__ISA_BASELINE, /* on arm64 that has NEON with FMA, and is the only one */
#ifdef __x86_64__
    TARRY__ISA_AVX2,
    TARRY__ISA_AVX512,
#endif
    TARRY__ISA_COUNT
} tarry__isa;

/* For tests: uses the best set up to `cap`. No kernel may be running. */
void tarry__isa_cap(tarry__isa cap);

static inline const tarry__mover *tarry__mover_for(tarry_dtype dtype) {
    return &tarry__kernels->movers[__builtin_ctzl(tarry__dtype_size(dtype))];
}

#endif
