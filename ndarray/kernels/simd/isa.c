#include "ndarray/kernels/simd/isa.h"

tarry__isa tarry__isa_in_use;

static tarry__isa detect(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    /* Every processor with AVX2 and FMA also has F16C. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return TARRY__ISA_BASELINE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return TARRY__ISA_AVX512;
    return TARRY__ISA_AVX2;
#else
    return TARRY__ISA_BASELINE;
#endif
}

__attribute__((constructor)) static void choose_best(void) {
    tarry__isa_in_use = detect();
}

tarry__isa tarry__isa_cap(tarry__isa cap) {
    tarry__isa best = detect();
    tarry__isa_in_use = cap < best ? cap : best;
    return tarry__isa_in_use;
}
