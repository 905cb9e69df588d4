/* The processor's sticky flag for overflow, which watches a kernel at no cost to its loops.
 * Operands that are already infinite or NaN do not raise it. */
#ifndef TARRY_KERNELS_BASE_OVERFLOW_H
#define TARRY_KERNELS_BASE_OVERFLOW_H

#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

/* Tells whether this thread has overflowed since its last call. On x86-64, feclearexcept would also
 * clear the host's flag in the x87 unit, which nothing puts back. */
static inline bool tarry__take_overflow(void) {
#if defined(__x86_64__)
    uint32_t state;
    __asm__ volatile("stmxcsr %0" : "=m"(state) : : "memory");
    const uint32_t cleared = state & ~(uint32_t)FE_OVERFLOW;
    if (state != cleared)
        __asm__ volatile("ldmxcsr %0" : : "m"(cleared) : "memory");
    return state != cleared;
#else
    const bool is_raised = fetestexcept(FE_OVERFLOW) != 0;
    if (is_raised)
        feclearexcept(FE_OVERFLOW);
    return is_raised;
#endif
}

#endif
