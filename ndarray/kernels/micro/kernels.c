/* Asks the processor which instruction sets it has. */
#include "ndarray/kernels/micro/kernels.h"

#include <stdlib.h>
#include <strings.h>

const tarry__kernel_table *tarry__kernels = &tarry__table_for_baseline;

static const tarry__kernel_table *best_up_to(tarry__isa cap) {
#ifdef __x86_64__
    __builtin_cpu_init();
    /* Every processor with AVX2 and FMA also has F16C. */
    if (cap < TARRY__ISA_AVX2 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return &tarry__table_for_baseline;
    if (cap >= TARRY__ISA_AVX512 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        return &tarry__table_for_avx512;
    return &tarry__table_for_avx2;
#else
    (void)cap;
    return &tarry__table_for_baseline;
#endif
}

/* Any other value makes the creation of an engine fail. */
__attribute__((constructor)) static void choose_best(void) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    const char *name = getenv("TARRY_MAX_ISA");
    int cap = 0;
    while (cap < TARRY__ISA_COUNT - 1 && !(name && strcasecmp(name, names[cap]) == 0))
        cap++;
    tarry__kernels = best_up_to((tarry__isa)cap);
}

void tarry__isa_cap(tarry__isa cap) {
    tarry__kernels = best_up_to(cap);
}
